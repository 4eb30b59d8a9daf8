// Finds the addresses that a location means in one module.
#pragma once

#include <string>
#include <vector>

#include "model/model.h"
#include "stack/stack.h"
#include "stack/user_code.h"

namespace sonde {

struct NativePlace {
  Site site;
  InlinePosition inline_position;
};

struct NativeMatches {
  std::vector<NativePlace> places;
  std::string problem;  // why there are none, if the module has the file
};

NativeMatches find_in_module(const Location& location, Module& module, const UserCode& user_code);

// The first instruction of each function of this name, the user's first.
std::vector<Site> function_entries(const std::string& name, const Modules& modules,
                                   const UserCode& user_code);

}  // namespace sonde
