// The Python files that the program runs, and where the breakpoints lie in them.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/agent/protocol.h"
#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

struct SourceFile {
  std::string path;  // absolute
  bool is_users = false;
  bool is_text = false;  // given to exec() or -c, by the user or by a library
  std::multimap<int, PythonBreakpoint> by_line;
  // Those of the breakpoints by name that may mean a function of this file.
  std::vector<PythonBreakpoint> by_name;
  // By first line and plain name, where code objects don't know their qualified names.
  std::map<std::pair<int, std::string>, std::string> qualified_names;

  [[nodiscard]] std::string_view function_of(Object* code) const;
  [[nodiscard]] bool names(const PythonBreakpoint& breakpoint, std::string_view function) const;
  [[nodiscard]] bool has_breakpoint_on_entry(Object* code) const;
};

// Binds the breakpoints in the file, and tells Sonde, if that is still to do.
std::shared_ptr<const SourceFile> file_of(Object* code);
// The file is about to be run as a module, and may have been edited since it last was.
void forget_file_of(Object* code);
// After a change to the breakpoints.
void bind_breakpoints();
// Has torch.compile leave alone the functions that have breakpoints.
void follow_compiler();

std::string_view name_of(Object* code);

}  // namespace sonde::agent::python
