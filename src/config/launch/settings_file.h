#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace sonde {

// Throws ErrorCode::usage if `size` is too much for a launch.json, or for what is made from one.
void check_settings_size(std::size_t size, std::string_view what);

// As `read_file`, but it stops at that limit.
std::optional<std::string> read_settings_file(const std::string& path);

}  // namespace sonde
