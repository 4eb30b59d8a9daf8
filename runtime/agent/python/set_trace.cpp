#include "runtime/agent/python/set_trace.h"

#include <cstdlib>

#include "runtime/agent/link.h"
#include "runtime/agent/python/helper.h"
#include "runtime/agent/python/step.h"

namespace sonde::agent::python {
namespace {

// Returns whether Sonde is there to stop.
Object* stop_in(Object* /*self*/, Object* const* arguments, long /*count*/) {
  if (is_followed()) begin_own_step(arguments[0]);
  return api.PyBool_FromLong(is_followed() ? 1 : 0);
}

Object* new_stop_in() {
  static constinit MethodDefinition definition{"stop_in", stop_in};
  return api.PyCFunction_NewEx(&definition, nullptr, nullptr);
}

// In C, so that a program that never calls it doesn't wait for the helper to be compiled.
Object* breakpoint_hook(Object* original, Object* arguments, Object* keywords) {
  const char* choice = std::getenv("PYTHONBREAKPOINT");
  Object* frame = api.PyEval_GetFrame();
  if ((choice != nullptr && *choice != '\0') || frame == nullptr || !is_followed()) {
    return api.PyObject_Call(original, arguments, keywords);
  }
  begin_own_step(frame);
  return Ref::to(api.none).release();
}

}  // namespace

void take_over_breakpoint() {
  static constinit MethodDefinitionOf<Object*(Object*, Object*, Object*)> definition{
      "breakpointhook", breakpoint_hook, 0x3};  // METH_VARARGS | METH_KEYWORDS
  if (Object* original = api.PySys_GetObject(definition.name)) {
    const Ref module = checked(api.PyObject_GetAttrString(original, "__module__"));
    api.PySys_SetObject(definition.name,
                        Ref(api.PyCFunction_NewEx(&definition, original, module.get())).get());
  }
}

void take_over_pdb() {
  const Unobserved unobserved;
  call_helper("take_over_pdb", api.Py_BuildValue("(N)", new_stop_in()));
}

}  // namespace sonde::agent::python
