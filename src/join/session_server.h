#pragma once

#include <string>

#include "session/session.h"

namespace sonde::join {

// `sonde join`: runs the program under the front end at `address`, and returns the program's exit
// status. Only the command is taken from `program`; how to debug it is the front end's to say.
int serve_session(const std::string& address, const Program& program);

}  // namespace sonde::join
