// The user's own names, for completion. Each of `modules` has debug information.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stack/user_code.h"
#include "target/modules.h"

namespace sonde {

std::vector<std::string> users_functions(const std::vector<ModulePtr>& modules, UserCode& user_code,
                                         std::string_view prefix);
std::vector<std::string> users_variables(const std::vector<ModulePtr>& modules,
                                         const std::string& library, std::string_view prefix);
std::vector<std::string> users_sources(const std::vector<ModulePtr>& modules, UserCode& user_code);

}  // namespace sonde
