#include "runtime/agent/python/parts.h"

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

Object* is_users(Object* /*self*/, Object* code) {
  return api.PyBool_FromLong(file_of(code)->is_users ? 1 : 0);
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
  static constinit std::array<MethodDefinitionOf<Object*(Object*, Object*)>, 4> definitions = {{
      {"source_of_part", source_of_part, one_argument},
      {"is_users", is_users, one_argument},
      {"rebind", rebind, one_argument},
      {"stop_at_nan", stop_at_nan, one_argument},
  }};
  for (auto& definition : definitions) {
    const Ref function(api.PyCFunction_NewEx(&definition, nullptr, nullptr));
    api.PyDict_SetItemString(helper_names, definition.name, function.get());
  }
}

}  // namespace sonde::agent::python
