#pragma once

#include <string>
#include <vector>

#include "config/request.h"
#include "model/program.h"

namespace sonde::commands {

// What a session should launch for `request`, whose changes apply to `environment`. The streams
// and the terminal are left for the front end to set. Throws ErrorCode::usage.
Program program_for(const Request& request, std::vector<std::string> environment);
// The same with no command: only how to debug one.
Program debug_options_for(const Request& request);

}  // namespace sonde::commands
