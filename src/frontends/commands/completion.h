#pragma once

#include <string_view>

#include "frontends/commands/console.h"

namespace sonde::commands {

// Commands, files, functions and variables. It never fails and never runs the program's code.
Completions complete_line(CommandContext& context, std::string_view line);

}  // namespace sonde::commands
