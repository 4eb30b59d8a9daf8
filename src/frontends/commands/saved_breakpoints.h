#pragma once

#include <string>

#include "frontends/commands/context.h"

namespace sonde::commands {

// Writes the commands that would set the breakpoints again, for `source`.
void save_breakpoints(CommandContext& context, const std::string& path);

}  // namespace sonde::commands
