#include "breakpoints/kernel_strings.h"

#include "base/files.h"
#include "base/text.h"
#include "runtime/cpu/module_image.h"

namespace sonde {

bool is_python_line(const Location& location) {
  return location.kind == Location::Kind::line && location.file.ends_with(".py");
}

bool is_compiled_at_run_time(const Module& module) {
  return contains(module.path(), sonde_cpu::module_image::cache_name);
}

bool may_move_in_string(const std::string& file, int asked, int found) {
  if (found <= asked) return found == asked;
  const std::string source = read_file(file).value_or("");
  std::string open;  // the quotes that began the string, while in one
  int line = 1;
  for (std::size_t at = 0; at < source.size() && line < found; ++at) {
    if (line >= asked && open.empty()) return false;
    const std::string next = source.substr(at, 3);
    if (source[at] == '\n') {
      ++line;
    } else if (open.empty() ? next == R"(""")" || next == "'''" : next == open) {
      open = open.empty() ? next : "";
      at += 2;
    }
  }
  return !open.empty();
}

}  // namespace sonde
