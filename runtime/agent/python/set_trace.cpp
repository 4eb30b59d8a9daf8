#include "runtime/agent/python/set_trace.h"

#include <cstdlib>

#include "runtime/agent/link.h"
#include "runtime/agent/python/exceptions.h"
#include "runtime/agent/python/helper.h"
#include "runtime/agent/python/step.h"

namespace sonde::agent::python {
namespace {

// Returns whether Sonde is there to stop.
Object* stop_in(Object* /*self*/, Object* const* arguments, long /*count*/) {
  if (is_followed()) begin_own_step(arguments[0]);
  return api.PyBool_FromLong(is_followed() ? 1 : 0);
}

// The argument is a function's name, or None to take the request back.
Object* stop_in_call(Object* /*self*/, Object* const* arguments, long /*count*/) {
  if (arguments[0] == api.none) {
    cancel_own_step();
  } else {
    begin_own_step_into(bytes_of(arguments[0]));
  }
  return api.PyBool_FromLong(is_followed() ? 1 : 0);
}

// The arguments are an exception and its traceback.
Object* stop_after(Object* /*self*/, Object* const* arguments, long /*count*/) {
  const bool is_stopping = is_followed();
  if (is_stopping) on_post_mortem(arguments[0], arguments[1]);
  return api.PyBool_FromLong(is_stopping ? 1 : 0);
}

template <Object* (*function)(Object*, Object* const*, long)>
Object* new_function() {
  static constinit MethodDefinition definition{"stop_in_sonde", function};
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
  call_helper("call_part",
              api.Py_BuildValue("(ssNNN)", "pdb_calls", "take_over", new_function<stop_in>(),
                                new_function<stop_in_call>(), new_function<stop_after>()));
}

void take_breakpoint_from_pydevd() {
  Object* hook = api.PySys_GetObject("breakpointhook");
  if (hook == nullptr) return;
  const Unobserved unobserved;
  const Ref name = checked(api.PyObject_GetAttrString(hook, "__name__"));
  if (name && utf8_of(name.get()).ends_with("_breakpointhook")) take_over_breakpoint();
}

}  // namespace sonde::agent::python
