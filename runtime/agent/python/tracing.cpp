// Events before sys.monitoring. A trace function slows all code several times over, so a frame
// evaluator switches it on only for the code that needs it. Whatever the program has installed
// in either place is called too. The GIL guards all of this.
#include <pthread.h>

#include <algorithm>
#include <unordered_map>

#include "runtime/agent/link.h"
#include "runtime/agent/python/event_source.h"
#include "runtime/agent/python/events.h"
#include "runtime/agent/python/exceptions.h"
#include "runtime/agent/python/older_api.h"
#include "runtime/agent/python/python.h"
#include "runtime/agent/python/step.h"
#include "runtime/agent/python/verdicts.h"
#include "runtime/agent/python/watch.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

enum TraceEvent {
  call_event = 0,
  exception_event = 1,
  line_event = 2,
  return_event = 3,
  opcode_event = 7
};

struct Displaced {
  std::unordered_map<ThreadState*, TraceFunction*> by_thread;
};

FrameEvaluator* next_evaluator = nullptr;
bool watching = false;
bool any_displaced = false;
int deep_frames = 0;
unsigned needless_lines = 0;
// The frame on which we have asked for an event at each instruction.
Object* opcode_frame = nullptr;

int trace(Object* data, Object* frame, int event, Object* argument);

// With no evaluator, or with greenlets, which change frames behind its back, there is no switch.
bool traces_throughout() {
  return api._PyInterpreterState_SetEvalFrameFunc == nullptr || deep_frames > 0 || uses_greenlets();
}

TraceFunction*& trace_function(ThreadState* thread) {
  return field<TraceFunction*>(thread, api.layout.thread.c_tracefunc);
}

void set_tracing(ThreadState* thread, bool on) {
  TraceFunction*& function = trace_function(thread);
  if ((function == trace) == on) return;
  any_displaced = any_displaced || (on && function != nullptr);
  TraceFunction* displaced = nullptr;
  if (any_displaced)
    displaced = std::exchange(the<Displaced>().by_thread[thread], on ? function : nullptr);
  function = on ? trace : displaced;
  refresh_use_tracing(thread);
}

// Before 3.10 no line is reported unless PyEval_SetTrace has counted a thread that has a tracer.
void count_as_tracer(bool counted) {
  if (cpython::present(api.layout.thread.cframe)) return;
  ThreadState* thread = api.PyThreadState_Get();
  Object*& data = field<Object*>(thread, api.layout.thread.c_traceobj);
  TraceFunction* const function = std::exchange(trace_function(thread), counted ? nullptr : trace);
  Object* const own_data = std::exchange(data, nullptr);
  api.PyEval_SetTrace(counted ? trace : nullptr, nullptr);
  trace_function(thread) = function;
  data = own_data;
  refresh_use_tracing(thread);
}

// Frames that began before the evaluator was set share one switch, so any of them turns it on.
bool has_traced_frame(ThreadState* thread) {
  if (!watching) return false;
  std::vector<Ref> running;
  for (Object* frame : frames_of(thread)) running.push_back(Ref::to(code_of(frame)));
  return traces_throughout() || std::ranges::any_of(running, [](const Ref& code) {
           return verdict_on(code.get()).traced;
         });
}

void trace_opcodes(Object* frame, bool on) {
  opcode_frame = on ? frame : nullptr;
  const Ref value(api.PyBool_FromLong(on ? 1 : 0));
  // Before 3.7 there are no such events, and the frame's next line has to do.
  if (api.PyObject_SetAttrString(frame, "f_trace_opcodes", value.get()) != 0) api.PyErr_Clear();
}

void* data_of(Object* frame) {
  const cpython::Offset data = api.layout.frame.object_frame;
  return cpython::present(data) ? field<void*>(frame, data) : frame;
}

std::string bytecode_of(Object* frame) {
  return bytes_of(checked(api.PyObject_GetAttrString(code_of(frame), "co_code")).get());
}

bool is_yielding(Object* frame) {
  const cpython::Layout& at = api.layout;
  if (cpython::present(at.frame.instruction)) {
    return *field<const std::uint8_t*>(data_of(frame), at.frame.instruction) ==
           at.opcode.yield_value;
  }
  // `yield from` and `await` step back, so as to run again when the frame resumes.
  constexpr char yield_from = 72;
  const std::string code = bytecode_of(frame);
  const auto last = static_cast<std::size_t>(api.PyFrame_GetLasti(frame));
  return (last < code.size() && code[last] == at.opcode.yield_value) ||
         (!at.python2_values && last + 2 < code.size() && code[last + 2] == yield_from);
}

// Where tracing came on in the middle of a frame, 3.9 reports a line in the code that takes an
// exception out of a `with`. It is the body's last line, which is not being run.
bool is_leaving_with(Object* frame) {
  if (cpython::present(api.layout.thread.cframe) || api.layout.python2_values) return false;
  constexpr char with_except_start = 49;
  const std::string code = bytecode_of(frame);
  const auto last = static_cast<std::size_t>(api.PyFrame_GetLasti(frame));
  return last >= 2 && last < code.size() &&
         (code[last] == with_except_start || code[last - 2] == with_except_start);
}

bool is_start(Object* code, int offset) {
  const cpython::Offset first = api.layout.code.first_traceable;
  return cpython::present(first) ? offset == 2 * field<int>(code, first) : offset < 0;
}

// A frame that came to need tracing while it ran leaves it on when it returns.
void stop_needless_tracing() {
  constexpr unsigned lines_between_looks = 4096;
  if (++needless_lines % lines_between_looks != 0 || traces_throughout()) return;
  ThreadState* thread = api.PyThreadState_Get();
  set_tracing(thread, has_traced_frame(thread));
}

void dispatch(Object* frame, int event, Object* argument) {
  Object* code = field<Object*>(data_of(frame), api.layout.frame.code);
  const Verdict& verdict = verdict_on(
      code,
      event == call_event ? field<Object*>(data_of(frame), api.layout.frame.globals) : nullptr);
  if (!verdict.traced) {
    if (event == line_event) stop_needless_tracing();
  } else if (event == exception_event) {
    Object* traceback = api.PyTuple_GetItem(argument, 2);
    on_raise(api.PyTuple_GetItem(argument, 1), traceback != api.none ? traceback : nullptr);
  } else if (event == line_event) {
    const int line = api.PyFrame_GetLineNumber(frame);
    if (!verdict.wants(line) || !is_linked()) return;
    if (!step_follows(code) || !is_leaving_with(frame)) on_line(code, line);
  } else if (!verdict.every_line || !is_linked()) {
    return;
  } else if (event == opcode_event) {
    on_instruction();
  } else if (event == call_event) {
    const int offset = api.PyFrame_GetLasti(frame);
    step_at_resume(frame);
    if (is_start(code, offset)) on_start(code, offset);
  } else if (event == return_event && step_follows(code)) {
    // With no events for instructions, this is the last chance to stop on the frame's line.
    if (step_wants_instructions(code) && argument != nullptr) on_instruction();
    (argument != nullptr && is_yielding(frame) ? step_at_yield : step_at_return)(frame, argument);
  }
}

int trace(Object* data, Object* frame, int event, Object* argument) {
  TraceFunction* displaced =
      any_displaced ? the<Displaced>().by_thread[api.PyThreadState_Get()] : nullptr;
  const bool only_ours = event == opcode_event && frame == opcode_frame;
  if (only_ours && !step_wants_instructions(code_of(frame))) trace_opcodes(frame, false);
  if (watching) dispatch(frame, event, argument);
  return displaced != nullptr && !only_ours ? displaced(data, frame, event, argument) : 0;
}

thread_local std::uintptr_t low_mark = UINTPTR_MAX;

bool is_below_low_mark() {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < low_mark;
}

void set_low_mark() {
  pthread_attr_t attributes;
  void* bottom = nullptr;
  std::size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
  }
  low_mark = reinterpret_cast<std::uintptr_t>(bottom) + size / 2;
}

Object* evaluate_frame(ThreadState* thread, InterpreterFrame* frame, int thrown);

void set_evaluator(bool ours) {
  if (api._PyInterpreterState_SetEvalFrameFunc == nullptr) return;
  for (InterpreterState* interpreter : interpreters_in_reach()) {
    FrameEvaluator* current = api._PyInterpreterState_GetEvalFrameFunc(interpreter);
    // Once another evaluator has come after ours, it calls ours, and must stay.
    if (ours && next_evaluator == nullptr) next_evaluator = current;
    if (current != (ours ? next_evaluator : evaluate_frame)) continue;
    api._PyInterpreterState_SetEvalFrameFunc(interpreter, ours ? evaluate_frame : next_evaluator);
  }
}

// With an evaluator, Python calls use more of the C stack. Deep recursion goes on without one, and
// then every thread is traced throughout.
Object* evaluate_deep_frame(ThreadState* thread, InterpreterFrame* frame, int thrown) {
  ++deep_frames;
  set_evaluator(false);
  for (ThreadState* each : all_threads()) set_tracing(each, true);
  Object* result = next_evaluator(thread, frame, thrown);
  set_evaluator(--deep_frames == 0 && watching);
  return result;
}

[[gnu::noinline]] Object* evaluate_with_switch(ThreadState* thread, InterpreterFrame* frame,
                                               int thrown) {
  const cpython::Layout& layout = api.layout;
  if (!watching || field<int>(thread, layout.thread.tracing) != 0) {
    return next_evaluator(thread, frame, thrown);
  }
  if (low_mark == UINTPTR_MAX) set_low_mark();
  const bool was_traced = trace_function(thread) == trace;
  const std::uint64_t epoch = watch_epoch();
  const bool traced = verdict_on(field<Object*>(frame, layout.frame.code),
                                 field<Object*>(frame, layout.frame.globals))
                          .traced;
  set_tracing(thread, traced || traces_throughout());
  Object* result = is_below_low_mark() ? evaluate_deep_frame(thread, frame, thrown)
                                       : next_evaluator(thread, frame, thrown);
  if (epoch == watch_epoch()) {
    set_tracing(thread, was_traced || traces_throughout());
  } else {
    const Unobserved unobserved;
    set_tracing(thread, has_traced_frame(thread));
  }
  return result;
}

// Every call of the program comes through here. Most end in a tail call, and take no stack.
Object* evaluate_frame(ThreadState* thread, InterpreterFrame* frame, int thrown) {
  const bool nothing_to_do = is_known_untraced(field<Object*>(frame, api.layout.frame.code)) &&
                             trace_function(thread) != trace && !is_below_low_mark();
  return (nothing_to_do ? next_evaluator : evaluate_with_switch)(thread, frame, thrown);
}

}  // namespace

void watch_by_tracing(bool wanted) {
  if (!wanted && !watching) return;
  if (std::exchange(watching, wanted) != wanted) count_as_tracer(wanted);
  forget_verdicts();
  set_evaluator(wanted && deep_frames == 0);
  // Judging code runs Python, and then threads may end.
  const auto lives = [](ThreadState* thread) {
    return std::ranges::count(all_threads(), thread) > 0;
  };
  for (ThreadState* thread : all_threads()) {
    // This thread may be entering a frame that is past the evaluator, and not yet in its list.
    const bool traced = (wanted && thread == api.PyThreadState_Get()) ||
                        (lives(thread) && has_traced_frame(thread));
    if (lives(thread)) set_tracing(thread, traced);
  }
  if (Object* frame = step_instruction_frame()) trace_opcodes(frame, true);
}

void abandon_tracing() {
  watching = false;
  next_evaluator = nullptr;
  abandon_verdicts();
}

// Python has made the new thread's state already, and holds the GIL.
void before_new_thread() {
  if (!watching || !holds_gil() || !traces_throughout()) return;
  for (ThreadState* thread : all_threads()) set_tracing(thread, true);
}

}  // namespace sonde::agent::python
