#pragma once

namespace sonde::agent {

// A job's launcher reads its input all the time, to pass it on to rank 0, and so would take what
// is typed at Sonde's prompt. If this is one, and it shares Sonde's input, it gets none instead.
void keep_launcher_from_prompt();

}  // namespace sonde::agent
