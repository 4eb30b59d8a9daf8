#include "runtime/agent/python/parts.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "runtime/agent/python/exceptions.h"
#include "runtime/agent/python/source_files.h"
#include "runtime/agent/python/watch.h"

namespace sonde::agent::python {
namespace {

struct Part {
  std::string_view name;
  std::string_view source;
};

constexpr std::array parts = {
#include "part_sources.inc"
};

Object* source_of_part(Object* /*self*/, Object* name) {
  for (const Part& part : parts) {
    if (part.name == utf8_of(name)) return new_bytes(part.source);
  }
  return new_bytes({});
}

// None unless it is a regular file. Python's own `open` would let go of the GIL, and so let other
// threads run past a breakpoint that is still being bound.
Object* file_bytes(Object* /*self*/, Object* path) {
  const std::string name = bytes_of(path);
  struct stat status = {};
  const bool is_regular = stat(name.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  const int file = is_regular ? open(name.c_str(), O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return Ref::to(api.none).release();
  std::string text(static_cast<std::size_t>(status.st_size), '\0');
  const ssize_t count = TEMP_FAILURE_RETRY(read(file, text.data(), text.size()));
  close(file);
  return count == status.st_size ? new_bytes(text) : Ref::to(api.none).release();
}

Object* is_users(Object* /*self*/, Object* code) {
  return api.PyBool_FromLong(file_of(code)->is_users ? 1 : 0);
}

// In the code's file, with spaces between. A breakpoint on the code's own entry is line 0.
Object* breakpoint_lines(Object* /*self*/, Object* code) {
  const std::shared_ptr<const SourceFile> file = file_of(code);
  std::string lines = file->has_breakpoint_on_entry(code) ? "0" : "";
  for (const auto& [line, breakpoint] : file->by_line) lines += " " + std::to_string(line);
  return new_bytes(lines);
}

Object* object_at(Object* /*self*/, Object* address) {
  return Ref::to(reinterpret_cast<Object*>(api.PyLong_AsLong(address))).release();
}

// Takes the address of a variable and its new value. The old value may be borrowed, so it is kept.
Object* store_object(Object* /*self*/, Object* pair) {
  auto* variable = reinterpret_cast<Object**>(api.PyLong_AsLong(api.PyTuple_GetItem(pair, 0)));
  *variable = Ref::to(api.PyTuple_GetItem(pair, 1)).release();
  return Ref::to(api.none).release();
}

Object* rebind(Object* /*self*/, Object* code) {
  forget_file_of(code);
  file_of(code);
  watch_again();
  return Ref::to(api.none).release();
}

Object* stop_at_nan(Object* /*self*/, Object* description) {
  on_nan(bytes_of(description));
  return Ref::to(api.none).release();
}

}  // namespace

void supply_parts(Object* helper_names) {
  constexpr int one_argument = 0x8;  // METH_O
  static constinit std::array<MethodDefinitionOf<Object*(Object*, Object*)>, 8> definitions = {{
      {"source_of_part", source_of_part, one_argument},
      {"file_bytes", file_bytes, one_argument},
      {"is_users", is_users, one_argument},
      {"breakpoint_lines", breakpoint_lines, one_argument},
      {"object_at", object_at, one_argument},
      {"store_object", store_object, one_argument},
      {"rebind", rebind, one_argument},
      {"stop_at_nan", stop_at_nan, one_argument},
  }};
  for (auto& definition : definitions) {
    const Ref function(api.PyCFunction_NewEx(&definition, nullptr, nullptr));
    api.PyDict_SetItemString(helper_names, definition.name, function.get());
  }
}

}  // namespace sonde::agent::python
