#pragma once

namespace sonde_cpu {

// From now on a crash in a kernel ends its launch with an error, as on hardware. Any other crash
// goes on to the handler that was there before.
void catch_kernel_crashes();

}  // namespace sonde_cpu
