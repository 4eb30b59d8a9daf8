#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace sonde {

// JSON as VS Code accepts it: with comments, trailing commas and a byte-order mark.
// Throws ErrorCode::usage, as "`file`:LINE:COLUMN: cause".
nlohmann::json parse_jsonc(std::string text, const std::string& file);

}  // namespace sonde
