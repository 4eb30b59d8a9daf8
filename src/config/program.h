// Turns a request into the exact call of execve that its user means.
#pragma once

#include <string>
#include <vector>

#include "config/request.h"

namespace sonde {

struct Invocation {
  std::string path;                      // absolute, with no link followed: a venv depends on that
  std::vector<std::string> arguments;    // with argv[0]
  std::vector<std::string> environment;  // all of it, as NAME=VALUE
  std::string folder;                    // empty: Sonde's own
};

// `environment` is the one that the request's changes apply to.
// Throws ErrorCode::usage when the script, the command, the interpreter or the folder is missing.
Invocation resolve(const Request& request, std::vector<std::string> environment);

}  // namespace sonde
