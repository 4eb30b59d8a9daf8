// The commands and settings of gdb and pdb that Sonde lacks, each with what to do instead.
#pragma once

#include <optional>
#include <string_view>

namespace sonde::commands {

std::optional<std::string_view> way_for_command(std::string_view name);
std::optional<std::string_view> way_for_topic(std::string_view name);
// Empty text if Sonde always behaves as a gdb script would set it to, so that there is nothing to
// do.
std::optional<std::string_view> way_for_setting(std::string_view name);

}  // namespace sonde::commands
