#pragma once

#include <string>
#include <vector>

#include "config/request.h"

namespace sonde {

// Appends the NAME=VALUE, `export NAME=VALUE` and `unset NAME` lines of a dotenv file. Values are
// read as python-dotenv reads them, except that nothing is filled in between single quotes.
// Throws ErrorCode::usage.
void read_environment_file(const std::string& path, std::vector<EnvironmentChange>& changes);

}  // namespace sonde
