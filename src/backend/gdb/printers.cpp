#include "backend/printers.h"

#include <fmt/format.h>

#include "backend/gdb/gdb_backend.h"
#include "base/base64.h"
#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

// Files such as Eigen's leave it to a .gdbinit to call their register function.
constexpr std::string_view printer_loader = R"(
import gdb, os, sys
def count():
    owners = [gdb, gdb.current_progspace()] + list(gdb.objfiles())
    return sum(len(each.pretty_printers) for each in owners)
done = vars(gdb).setdefault("sonde_printer_files", {})
added = vars(gdb).setdefault("sonde_printer_counts", {})
if done.get(path) != os.stat(path).st_mtime:
    before = count()
    sys.path.insert(0, os.path.dirname(path))
    names = {"__name__": "__main__", "__file__": path, "gdb": gdb}
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec"), names)
    for name, value in sorted(names.items()):
        if count() == before and name.startswith("register_") and "printers" in name:
            value(None)
    done[path] = os.stat(path).st_mtime
    added[path] = added.get(path, 0) + count() - before
print("printers: %d" % added[path])
)";

std::vector<std::string>& kept_printer_files() {
  static std::vector<std::string> files;
  return files;
}

std::string command_that_loads(const std::string& path) {
  return fmt::format(
      "python import base64, os; exec(base64.b64decode('{}'), {{'path': "
      "os.fsdecode(base64.b64decode('{}'))}})",
      to_base64(printer_loader), to_base64(path));
}

}  // namespace

const std::vector<std::string>& printer_files() {
  return kept_printer_files();
}

std::string add_printer_file(NativeFrame& frame, const std::string& path) {
  std::string printed;
  try {
    printed = frame.run_command(command_that_loads(path));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::tracer_lost) throw;
    if (contains(error.cause(), "not supported in this copy")) {
      throw Error(ErrorCode::unsupported,
                  "this gdb was built without Python, so it has no pretty-printers",
                  "Set SONDE_GDB to one that has it, or describe the types for `formatters`.");
    }
    throw Error(ErrorCode::usage, fmt::format("gdb could not run {}: {}", path, error.cause()),
                fmt::format("For the whole traceback: gdb -batch -x {}", path));
  }
  if (trim(printed).ends_with("printers: 0")) {
    throw Error(ErrorCode::usage, path + " registers no pretty-printer",
                "End it with a call of gdb.printing.register_pretty_printer.");
  }
  kept_printer_files().push_back(path);
  return "Loaded the pretty-printers in " + path;
}

void gdb::GdbBackend::load_printers() {
  while (printer_files_loaded_ < printer_files().size())
    client_.run(console_command(command_that_loads(printer_files()[printer_files_loaded_++])));
}

}  // namespace sonde
