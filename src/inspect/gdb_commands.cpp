#include "inspect/gdb_commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace sonde {

void check_gdb_command(std::string_view command) {
  constexpr auto allowed = std::to_array<std::string_view>({"add-symbol-file",
                                                            "apropos",
                                                            "backtrace",
                                                            "bt",
                                                            "call",
                                                            "demangle",
                                                            "dir",
                                                            "directory",
                                                            "disas",
                                                            "disassemble",
                                                            "dump",
                                                            "echo",
                                                            "find",
                                                            "help",
                                                            "i",
                                                            "info",
                                                            "l",
                                                            "list",
                                                            "macro",
                                                            "maint",
                                                            "maintenance",
                                                            "output",
                                                            "p",
                                                            "print",
                                                            "printf",
                                                            "ptype",
                                                            "set",
                                                            "share",
                                                            "sharedlibrary",
                                                            "show",
                                                            "whatis",
                                                            "where",
                                                            "x"});
  command = trim(command);
  const std::string_view word = command.substr(0, command.find_first_of(" \t/"));
  if (std::ranges::count(allowed, word) > 0) return;
  throw Error(ErrorCode::usage, fmt::format("gdb's `{}` is not available inside Sonde", word),
              "Run, break, select and `gcore` with Sonde's own commands. gdb's commands that look "
              "or set, such as info, ptype, x and set, are passed on.");
}

}  // namespace sonde
