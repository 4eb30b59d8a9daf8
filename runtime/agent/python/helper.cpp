#include "runtime/agent/python/helper.h"

#include <climits>
#include <utility>

#include "runtime/agent/python/interpreters.h"
#include "runtime/agent/python/parts.h"
#include "runtime/agent/python/pristine.h"

namespace sonde::agent::python {
namespace {

constexpr const char* helper_source =
#include "helper_source.inc"
    ;
constexpr int file_input = 257;

// The program's signal handlers run in whatever bytecode comes next, which may be the helper's. So
// they are run first, and what one raises is kept for the program's own next instruction.
struct Raised {
  Object* type = nullptr;
  Object* value = nullptr;
  Object* traceback = nullptr;
};
thread_local Raised raised_by_handler;
thread_local int helper_depth = 0;

int raise_in_program(void* /*unused*/) {
  if (helper_depth > 0 || raised_by_handler.type == nullptr) return 0;
  const Raised raised = std::exchange(raised_by_handler, {});
  api.PyErr_Restore(raised.type, raised.value, raised.traceback);
  return -1;
}

class SignalsFirst {
 public:
  SignalsFirst() {
    Raised& raised = raised_by_handler;
    if (helper_depth++ == 0 && raised.type == nullptr && api.PyErr_CheckSignals() != 0)
      api.PyErr_Fetch(&raised.type, &raised.value, &raised.traceback);
  }
  SignalsFirst(const SignalsFirst&) = delete;
  SignalsFirst& operator=(const SignalsFirst&) = delete;
  ~SignalsFirst() {
    if (--helper_depth == 0 && raised_by_handler.type != nullptr)
      api.Py_AddPendingCall(raise_in_program, nullptr);
  }
};

// The program may be at its recursion limit, and the agent's own calls must not count against it.
class RecursionRoom {
 public:
  RecursionRoom() {
    constexpr int extra_frames = 200;
    const cpython::ThreadLayout& layout = api.layout.thread;
    ThreadState* thread = api.PyThreadState_Get();
    const bool counts_up = cpython::present(layout.recursion_depth);
    counter_ = &field<int>(thread, counts_up ? layout.recursion_depth : layout.recursion_remaining);
    // A limit can be as high as an int goes.
    change_ = counts_up ? -extra_frames : *counter_ < INT_MAX - extra_frames ? extra_frames : 0;
    *counter_ += change_;
    if (!cpython::present(layout.overflowed)) return;
    overflowed_ = &field<char>(thread, layout.overflowed);
    had_overflowed_ = *overflowed_;
  }
  RecursionRoom(const RecursionRoom&) = delete;
  RecursionRoom& operator=(const RecursionRoom&) = delete;
  ~RecursionRoom() {
    *counter_ -= change_;
    if (overflowed_ != nullptr) *overflowed_ = had_overflowed_;
  }

 private:
  int* counter_ = nullptr;
  int change_ = 0;
  char* overflowed_ = nullptr;
  char had_overflowed_ = 0;
};

Object* store_locals(Object* /*self*/, Object* frame) {
  if (api.PyFrame_LocalsToFast != nullptr) api.PyFrame_LocalsToFast(frame, 0);
  return Ref::to(api.none).release();
}

Object* helper_namespace() {
  Object*& loaded = this_interpreter().helper;
  if (loaded != nullptr) return loaded;
  Ref names = checked(api.PyDict_New());
  const Ref code =
      checked(api.Py_CompileStringExFlags(helper_source, "<sonde>", file_input, nullptr, -1));
  if (!names || !code) return nullptr;
  api.PyDict_SetItemString(names.get(), "__builtins__", pristine_builtins().get());
  if (Object* sys = pristine_sys()) api.PyDict_SetItemString(names.get(), "sys", sys);
  static constinit MethodDefinitionOf<Object*(Object*, Object*)> definition{
      "store_locals", store_locals, 0x8};  // METH_O
  const Ref function(api.PyCFunction_NewEx(&definition, nullptr, nullptr));
  api.PyDict_SetItemString(names.get(), definition.name, function.get());
  supply_parts(names.get());
  // While that runs, another thread or a job on this one may load the helper too.
  if (checked(api.PyEval_EvalCode(code.get(), names.get(), names.get())) && loaded == nullptr)
    loaded = names.release();
  return loaded;
}

// Inside torch.compile, PyTorch's frame evaluator would take the helper for code to compile.
// Before 3.12 the slot is the agent's own way of seeing other threads, and must stay as it is.
class PlainEvaluation {
 public:
  PlainEvaluation() {
    if (has_monitoring() && current() != api._PyEval_EvalFrameDefault) {
      displaced_ = current();
      api._PyInterpreterState_SetEvalFrameFunc(interpreter_, api._PyEval_EvalFrameDefault);
    }
  }
  PlainEvaluation(const PlainEvaluation&) = delete;
  PlainEvaluation& operator=(const PlainEvaluation&) = delete;
  ~PlainEvaluation() {
    if (displaced_ != nullptr && current() == api._PyEval_EvalFrameDefault) {
      api._PyInterpreterState_SetEvalFrameFunc(interpreter_, displaced_);
    }
  }

 private:
  FrameEvaluator* current() { return api._PyInterpreterState_GetEvalFrameFunc(interpreter_); }

  InterpreterState* interpreter_ = api.PyInterpreterState_Get();
  FrameEvaluator* displaced_ = nullptr;
};

}  // namespace

Object* run_plainly(Object* code, Object* locals) {
  const PlainEvaluation plain;
  const RecursionRoom room;
  return api.PyEval_EvalCode(code, api.PyEval_GetGlobals(), locals);
}

Ref call_helper(const char* function, Object* arguments) {
  const Ref tuple = checked(arguments);
  const SignalsFirst signals;
  const PlainEvaluation plain;
  const RecursionRoom room;
  Object* names = helper_namespace();
  Object* callable = names != nullptr ? api.PyDict_GetItemString(names, function) : nullptr;
  if (callable == nullptr || !tuple) return {};
  return checked(api.PyObject_CallObject(callable, tuple.get()));
}

}  // namespace sonde::agent::python
