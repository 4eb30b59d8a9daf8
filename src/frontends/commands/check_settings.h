#pragma once

#include <string_view>
#include <vector>

#include "config/request.h"
#include "model/check.h"

namespace sonde::commands {

// Reads the suppressions too. Throws ErrorCode::usage.
CheckSettings check_settings_for(const CheckChoices& choices);

// `name` is the file's, for errors. Throws ErrorCode::usage.
std::vector<Suppression> parse_suppressions(std::string_view text, std::string_view name);

}  // namespace sonde::commands
