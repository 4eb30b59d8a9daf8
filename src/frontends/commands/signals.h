// gdb's `handle`. What it sets are breakpoints, so they can be listed, saved and deleted.
#pragma once

#include <string_view>

#include "frontends/commands/table.h"

namespace sonde::commands {

Outcome handle_signals(CommandContext& context, std::string_view text);
// For `catch signal`. Throws for a signal that Sonde needs to handle itself.
Location signal_location(std::string_view name);

}  // namespace sonde::commands
