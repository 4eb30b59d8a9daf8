// Finds the addresses that a location means in one module.
#pragma once

#include <string>
#include <vector>

#include "session/model.h"
#include "session/stack/stack.h"
#include "session/stack/user_code.h"

namespace sonde {

struct NativePlace {
  Site site;
  Standpoint standpoint;
};

struct NativeMatches {
  std::vector<NativePlace> places;
  std::string problem;  // why there are none, if the module has the file
};

NativeMatches find_in_module(const Location& location, Module& module, const UserCode& user_code);

}  // namespace sonde
