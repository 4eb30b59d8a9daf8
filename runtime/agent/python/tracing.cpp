// Events before sys.monitoring. A trace function slows all code several times over, so a frame
// evaluator switches it on only for the code that needs it. Whatever the program has installed
// in either place is called too. The GIL guards all of this.
#include <pthread.h>

#include <algorithm>
#include <unordered_map>

#include "runtime/agent/link.h"
#include "runtime/agent/python/event_source.h"
#include "runtime/agent/python/events.h"
#include "runtime/agent/python/source_files.h"
#include "runtime/agent/python/step.h"
#include "runtime/agent/python/watch.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

using TraceFunction = int(Object*, Object*, int, Object*);
enum TraceEvent { call_event = 0, line_event = 2, return_event = 3, opcode_event = 7 };

struct Verdict {
  Ref code;  // so that its address isn't reused
  bool traced;
};

struct Tracing {
  std::unordered_map<Object*, Verdict> verdicts;
  std::unordered_map<ThreadState*, TraceFunction*> displaced;
};

constexpr std::size_t most_verdicts = 50'000;
FrameEvaluator* next_evaluator = nullptr;
bool watching = false;
// The frame on which we have asked for an event at each instruction.
Object* opcode_frame = nullptr;

int trace(Object* data, Object* frame, int event, Object* argument);

bool has_breakpoint(Object* code) {
  const std::shared_ptr<const SourceFile> file = file_of(code);
  const Ref lines = call_helper("lines_of", api.Py_BuildValue("(O)", code));
  return std::ranges::any_of(items_of(lines.get()), [&](Object* line) {
    return file->by_line.contains(static_cast<int>(api.PyLong_AsLong(line)));
  });
}

// With `globals`, the code is about to run.
bool is_traced(Object* code, Object* globals = nullptr) {
  auto& verdicts = the<Tracing>().verdicts;
  if (const auto known = verdicts.find(code); known != verdicts.end()) return known->second.traced;
  const Unobserved unobserved;
  const std::uint64_t epoch = watch_epoch();
  const Needs needs = globals != nullptr ? needs_at_start(code, globals) : needs_of(code);
  const bool traced = needs.lines || (needs.breakpoint_lines && has_breakpoint(code));
  if (verdicts.size() >= most_verdicts) std::exchange(verdicts, {});
  if (epoch == watch_epoch()) verdicts.try_emplace(code, Verdict{Ref::to(code), traced});
  return traced;
}

TraceFunction*& trace_function(ThreadState* thread) {
  return field<TraceFunction*>(thread, api.layout.thread.c_tracefunc);
}

void set_tracing(ThreadState* thread, bool on) {
  const cpython::Layout& layout = api.layout;
  TraceFunction*& function = trace_function(thread);
  if ((function == trace) == on) return;
  TraceFunction*& displaced = the<Tracing>().displaced[thread];
  if (on) displaced = function;
  function = on ? trace : displaced;
  const bool hooked = function != nullptr || field<void*>(thread, layout.thread.c_profilefunc);
  field<std::uint8_t>(field<void*>(thread, layout.thread.cframe), layout.cframe.use_tracing) =
      hooked && field<int>(thread, layout.thread.tracing) == 0 ? 255 : 0;
}

// Frames that began before the evaluator was set share one switch, so any of them turns it on.
bool has_traced_frame(ThreadState* thread) {
  if (!watching) return false;
  std::vector<Ref> running;
  for (Object* frame : frames_of(thread)) running.push_back(Ref::to(code_of(frame)));
  return std::ranges::any_of(running, [](const Ref& code) { return is_traced(code.get()); });
}

void trace_opcodes(Object* frame, bool on) {
  opcode_frame = on ? frame : nullptr;
  api.PyObject_SetAttrString(frame, "f_trace_opcodes", Ref(api.PyBool_FromLong(on ? 1 : 0)).get());
}

bool is_yielding(Object* frame) {
  void* data = field<void*>(frame, api.layout.frame.object_frame);
  const auto* instruction = field<const std::uint8_t*>(data, api.layout.frame.instruction);
  return *instruction == api.layout.opcode.yield_value;
}

void dispatch(Object* frame, int event, Object* argument) {
  Object* code = code_of(frame);
  if (!is_traced(code)) return;
  if (event == line_event) {
    on_line(code, api.PyFrame_GetLineNumber(frame));
  } else if (event == opcode_event) {
    on_instruction();
  } else if (event == call_event) {
    const int offset = api.PyFrame_GetLasti(frame);
    step_at_resume(frame);
    if (offset == 2 * field<int>(code, api.layout.code.first_traceable)) on_start(code, offset);
  } else if (event == return_event && argument != nullptr && is_yielding(frame)) {
    step_at_yield(frame, argument);
  } else if (event == return_event) {
    step_at_return(frame, argument);
  }
}

int trace(Object* data, Object* frame, int event, Object* argument) {
  TraceFunction* displaced = the<Tracing>().displaced[api.PyThreadState_Get()];
  const bool only_ours = event == opcode_event && frame == opcode_frame;
  if (only_ours && !step_wants_instructions(code_of(frame))) trace_opcodes(frame, false);
  if (watching && is_linked()) dispatch(frame, event, argument);
  return displaced != nullptr && !only_ours ? displaced(data, frame, event, argument) : 0;
}

bool stack_is_low() {
  static thread_local std::uintptr_t low_mark = 0;
  if (low_mark == 0) {
    pthread_attr_t attributes;
    void* bottom = nullptr;
    std::size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &bottom, &size);
      pthread_attr_destroy(&attributes);
    }
    low_mark = reinterpret_cast<std::uintptr_t>(bottom) + size / 2 + 1;
  }
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < low_mark;
}

Object* evaluate_frame(ThreadState* thread, InterpreterFrame* frame, int thrown);

void set_evaluator(bool ours) {
  InterpreterState* interpreter = api.PyInterpreterState_Main();
  FrameEvaluator* current = api._PyInterpreterState_GetEvalFrameFunc(interpreter);
  // Once another evaluator has come after ours, it calls ours, and must stay.
  if (ours && next_evaluator == nullptr) next_evaluator = current;
  if (current != (ours ? next_evaluator : evaluate_frame)) return;
  api._PyInterpreterState_SetEvalFrameFunc(interpreter, ours ? evaluate_frame : next_evaluator);
}

// With an evaluator, Python calls use the C stack. Deep recursion goes on without one, and then
// every thread is traced throughout.
Object* evaluate_deep_frame(ThreadState* thread, InterpreterFrame* frame, int thrown) {
  set_evaluator(false);
  for (ThreadState* each : all_threads()) set_tracing(each, true);
  Object* result = next_evaluator(thread, frame, thrown);
  set_evaluator(watching);
  return result;
}

Object* evaluate_frame(ThreadState* thread, InterpreterFrame* frame, int thrown) {
  const cpython::Layout& layout = api.layout;
  if (!watching || field<int>(thread, layout.thread.tracing) != 0) {
    return next_evaluator(thread, frame, thrown);
  }
  const bool was_traced = trace_function(thread) == trace;
  const std::uint64_t epoch = watch_epoch();
  set_tracing(thread, is_traced(field<Object*>(frame, layout.frame.code),
                                field<Object*>(frame, layout.frame.globals)));
  Object* result = stack_is_low() ? evaluate_deep_frame(thread, frame, thrown)
                                  : next_evaluator(thread, frame, thrown);
  if (epoch == watch_epoch()) {
    set_tracing(thread, was_traced);
  } else {
    const Unobserved unobserved;
    set_tracing(thread, has_traced_frame(thread));
  }
  return result;
}

}  // namespace

void watch_by_tracing(bool wanted) {
  if (!wanted && !watching) return;
  watching = wanted;
  std::exchange(the<Tracing>().verdicts, {});
  set_evaluator(wanted);
  // Judging code runs Python, and then threads may end.
  const auto lives = [](ThreadState* thread) {
    return std::ranges::count(all_threads(), thread) > 0;
  };
  for (ThreadState* thread : all_threads()) {
    const bool traced = lives(thread) && has_traced_frame(thread);
    if (lives(thread)) set_tracing(thread, traced);
  }
  if (Object* frame = step_instruction_frame()) trace_opcodes(frame, true);
}

}  // namespace sonde::agent::python
