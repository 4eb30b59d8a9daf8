#include "runtime/agent/python/conditions.h"

#include "runtime/agent/python/helper.h"
#include "runtime/agent/python/interpreters.h"
#include "runtime/agent/python/watch.h"

namespace sonde::agent::python {
namespace {

constexpr std::size_t most_quick_forms = 1000;

// What helper.py's `quick_form` gives. Null if the condition needs the whole frame.
Object* quick_form_of(const std::string& condition, Object* code) {
  auto& forms = this_interpreter().quick_forms;
  {
    const std::scoped_lock lock(table_lock());
    const auto known = forms.find(std::tuple<Object*, const std::string&>(code, condition));
    if (known != forms.end()) return known->second;
    if (forms.size() >= most_quick_forms) return nullptr;
  }
  Ref form = call_helper("quick_form", api.Py_BuildValue("(ON)", code, new_bytes(condition)));
  Object* kept = form.get() != api.none ? form.release() : nullptr;
  api.Py_IncRef(code);  // so that its address isn't reused
  const std::scoped_lock lock(table_lock());
  return forms[{code, condition}] = kept;
}

// Only those that the condition names. Null if one has no value yet.
Ref variables_for(Object* form, Object* frame) {
  const cpython::FrameLayout& layout = api.layout.frame;
  void* data =
      cpython::present(layout.object_frame) ? field<void*>(frame, layout.object_frame) : frame;
  auto* slots = &field<std::uintptr_t>(data, layout.slots);
  Ref variables = checked(api.PyDict_New());
  for (long at = api.PyTuple_Size(form) - 2; at > 0 && variables; at -= 2) {
    const long slot = api.PyLong_AsLong(api.PyTuple_GetItem(form, at + 1));
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto* value = reinterpret_cast<Object*>(slots[slot] & ~layout.reference_tag_bits);
    if (value == nullptr) return {};
    api.PyDict_SetItem(variables.get(), api.PyTuple_GetItem(form, at), value);
  }
  return variables;
}

std::string take_error() {
  if (api.PyErr_ExceptionMatches(*api.keyboard_interrupt) != 0) {
    checked(nullptr);
    return "it was interrupted";
  }
  Object* type = nullptr;
  Object* value = nullptr;
  Object* traceback = nullptr;
  api.PyErr_Fetch(&type, &value, &traceback);
  api.PyErr_NormalizeException(&type, &value, &traceback);
  const Ref owned_type(type);
  const Ref owned_traceback(traceback);
  const Ref text = call_helper("failure", api.Py_BuildValue("(N)", value));
  return text ? bytes_of(text.get()) : "it could not be run";
}

}  // namespace

std::optional<Hit> hit_of(const PythonBreakpoint& breakpoint, Object* code) {
  std::string_view condition = breakpoint.condition;
  Object* form = condition.empty() ? nullptr : quick_form_of(breakpoint.condition, code);
  if (const Ref variables = form != nullptr ? variables_for(form, api.PyEval_GetFrame()) : Ref()) {
    const Ref result(run_plainly(api.PyTuple_GetItem(form, 0), variables.get()));
    const int truth = result ? api.PyObject_IsTrue(result.get()) : -1;
    if (truth == 0) return std::nullopt;
    if (truth < 0) return Hit{.breakpoint = breakpoint.id, .error = take_error()};
    condition = {};
  }
  if (condition.empty() && breakpoint.log_message.empty()) return Hit{.breakpoint = breakpoint.id};
  const Ref outcome = call_helper(
      "test_breakpoint", api.Py_BuildValue("(ONN)", api.PyEval_GetFrame(), new_bytes(condition),
                                           new_bytes(breakpoint.log_message)));
  if (outcome.get() == api.none) return std::nullopt;
  const std::vector<Object*> parts = items_of(outcome.get());
  if (parts.empty()) return Hit{.breakpoint = breakpoint.id, .error = "it could not be run"};
  return Hit{breakpoint.id, bytes_of(parts[0]), bytes_of(parts[1])};
}

}  // namespace sonde::agent::python
