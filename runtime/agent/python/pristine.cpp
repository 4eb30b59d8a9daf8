#include "runtime/agent/python/pristine.h"

#include "runtime/agent/python/interpreters.h"

namespace sonde::agent::python {
namespace {

Object* loaded_module(const char* name) {
  Object* modules = api.PySys_GetObject("modules");
  return modules != nullptr ? api.PyDict_GetItemString(modules, name) : nullptr;
}

// Makes a built-in module's functions afresh from its table of methods, which Python can't change.
// With `only`, just the function of that name.
void add_functions(Object* names, const char* module_name, std::string_view only = {}) {
  Object* module = loaded_module(module_name);
  void* definition = module != nullptr ? api.PyModule_GetDef(module) : nullptr;
  api.PyErr_Clear();
  if (definition == nullptr) return;
  // In a PyModuleDef, six words lie between the object's header and m_methods.
  const auto table = static_cast<cpython::Offset>(api.layout.object.type + 7 * sizeof(void*));
  for (auto* method = field<MethodDefinition*>(definition, table);
       method != nullptr && method->name != nullptr; ++method) {
    if (!only.empty() && only != method->name) continue;
    const Ref function = checked(api.PyCFunction_NewEx(method, module, nullptr));
    if (function) api.PyDict_SetItemString(names, method->name, function.get());
  }
}

}  // namespace

void keep_pristine_objects() {
  Interpreter& own = this_interpreter();
  own.sys = Ref::to(loaded_module("sys")).release();
  if (is_ready()) own.builtins = checked(api.PyDict_Copy(api.PyEval_GetBuiltins())).release();
  if (has_monitoring()) own.monitoring = Ref::to(api.PySys_GetObject("monitoring")).release();
}

Object* pristine_sys() {
  Object* kept = this_interpreter().sys;
  return kept != nullptr ? kept : loaded_module("sys");
}

Ref pristine_builtins() {
  // Python 2 runs code that has other builtins in its restricted mode.
  if (api.layout.major == 2) return Ref::to(api.PyEval_GetBuiltins());
  if (Object* kept = this_interpreter().builtins) return Ref::to(kept);
  // After an attach or in a subinterpreter, the program has run already.
  Ref names = checked(api.PyDict_Copy(api.PyEval_GetBuiltins()));
  if (!names) return Ref::to(api.PyEval_GetBuiltins());
  add_functions(names.get(), "builtins");
  add_functions(names.get(), "_io", "open");
  return names;
}

}  // namespace sonde::agent::python
