#pragma once

#include <string_view>

namespace sonde {

// Throws unless the user may give gdb this command. Sonde must be the one that runs the program and
// sets breakpoints, and a command that reads more lines would take Sonde's own.
void check_gdb_command(std::string_view command);

}  // namespace sonde
