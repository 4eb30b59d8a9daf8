#include "runtime/agent/python/step.h"

#include <pthread.h>

#include <atomic>

#include "runtime/agent/link.h"
#include "runtime/agent/paths.h"
#include "runtime/agent/python/watch.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

constexpr int generator_flag = 0x20;
constexpr int awaitable_flags = 0x80 | 0x100 | 0x200;

// Other threads only compare these with their own.
struct Step {
  PythonStep request;
  std::atomic<bool> active = false;
  std::atomic<Object*> code = nullptr;
  Object* frame = nullptr;
  Ref suspendable_frame;  // a generator may be dropped with no event
  int line = 0;           // the frame's, when the step came to it
  bool awaiting = false;  // other tasks run meanwhile, and the step doesn't enter them
};

Step& step() {
  return the<Step>();
}

int flags_of(Object* code) {
  return field<int>(code, api.layout.code.flags);
}

bool is_own_thread() {
  return step().active && step().request.pthread == pthread_self();
}

bool is_own_frame(Object* frame) {
  return is_own_thread() && frame == step().frame;
}

// SWIG's proxy classes are generated, though they lie among the user's files.
bool is_generated(Object* frame) {
  const Ref names = checked(api.PyObject_GetAttrString(frame, "f_globals"));
  return names && api.PyDict_GetItemString(names.get(), "_swig_repr") != nullptr;
}

bool may_stop_in(Object* frame);

// Libraries make methods out of text, as dataclasses does. The user's text is run by the user.
bool is_users_text(Object* frame) {
  Object* caller = caller_of(frame);
  const std::string_view name = name_of(code_of(frame));
  if (name == "<module>") return caller == nullptr || may_stop_in(caller);
  return caller != nullptr && !name.ends_with("__") && file_of(code_of(caller))->is_text &&
         may_stop_in(caller);
}

bool may_stop_in(Object* frame) {
  Object* code = code_of(frame);
  const std::shared_ptr<const SourceFile> file = file_of(code);
  if (is_skipped(step().request.skipped, file->path, std::string(name_of(code)))) return false;
  if (step().request.any_code) return !is_python_glue(file->path);
  return file->is_users ? !is_generated(frame) : file->is_text && is_users_text(frame);
}

// A class stands for its constructor. Before 3.11 code doesn't know its class.
bool is_target(Object* code) {
  const std::string name = "." + std::string(name_of(code));
  const std::string target = "." + step().request.target;
  return name.ends_with(target) || name.ends_with(target + ".__init__") ||
         (!cpython::present(api.layout.code.slot_kinds) && target.ends_with(name));
}

// What the agent itself runs, such as a condition, raises no events.
Object* innermost_frame(std::uint64_t pthread) {
  Object* innermost = nullptr;
  for (ThreadState* thread : all_threads()) {
    if (field<std::uint64_t>(thread, api.layout.thread.thread_id) != pthread) continue;
    for (Object* frame : frames_of(thread)) {
      if (utf8_of(field<Object*>(code_of(frame), api.layout.code.file)) == "<sonde>") break;
      innermost = frame;
    }
  }
  return innermost;
}

void move_to(Object* frame) {
  Step& own = step();
  own.frame = frame;
  own.code = frame != nullptr ? code_of(frame) : nullptr;
  own.line = frame != nullptr ? api.PyFrame_GetLineNumber(frame) : 0;
  own.awaiting = false;
  const bool suspends =
      frame != nullptr && (flags_of(own.code) & (generator_flag | awaitable_flags)) != 0;
  own.suspendable_frame = suspends ? Ref::to(frame) : Ref();
  if (frame == nullptr) own.request.enters = true;
}

std::uint64_t end_step() {
  step().active = false;
  move_to(nullptr);
  return step().request.id;
}

}  // namespace

void begin_step(const std::optional<PythonStep>& request) {
  Step& own = step();
  // The program's own request is a few instructions from its end, and no configuration knows of it.
  if (own.active && own.request.id == own_step) return;
  if (request && request->id == own.request.id) return;
  end_step();
  if (!request) return;
  own.request = *request;
  Object* frame = request->from_innermost ? innermost_frame(request->pthread)
                                          : find_frame(request->pthread, request->depth);
  move_to(frame);
  if (frame == nullptr) own.request.enters = request->enters;
  own.active = true;
}

void begin_own_step(Object* frame) {
  step().request = {.id = own_step, .pthread = pthread_self(), .at_once = true};
  move_to(frame);
  step().active = true;
  watch_again();
}

void begin_own_step_into(std::string function) {
  step().request = {.id = own_step, .pthread = pthread_self(), .target = std::move(function)};
  move_to(nullptr);
  step().active = true;
  watch_again();
}

void cancel_own_step() {
  if (is_own_thread() && step().request.id == own_step) end_step();
}

void abandon_step() {
  step().suspendable_frame.release();
  end_step();
}

bool step_in_progress() {
  return step().active;
}

bool step_is_on_another_thread() {
  return step().active && !is_own_thread();
}

bool step_follows(Object* code) {
  return step().code == code;
}

bool step_wants_instructions(Object* code) {
  return step_follows(code) && step().request.at_once;
}

Object* step_instruction_frame() {
  return step().request.at_once ? step().frame : nullptr;
}

bool step_may_enter(const SourceFile& file) {
  const PythonStep& request = step().request;
  return step().active && request.enters &&
         (file.is_users || file.is_text || request.any_code || !request.target.empty());
}

std::uint64_t step_at_line(Object* frame, const SourceFile& file, int line) {
  if (!is_own_thread()) return 0;
  const Step& own = step();
  if (frame == own.frame) {
    const bool far_enough = line != own.line && line >= own.request.least_line;
    return own.request.at_once || (far_enough && !own.request.leaves) ? end_step() : 0;
  }
  // A comprehension or lambda on the stepped line is part of that line.
  const bool same_line = own.code != nullptr && line == own.line &&
                         name_of(code_of(frame)).ends_with('>') &&
                         file.path == file_of(own.code)->path;
  const bool entered = step_may_enter(file) && !own.awaiting && !same_line;
  if (entered && !own.request.target.empty()) return is_target(code_of(frame)) ? end_step() : 0;
  return entered && may_stop_in(frame) ? end_step() : 0;
}

std::uint64_t step_at_instruction(Object* frame) {
  const bool ends =
      is_own_frame(frame) && step().request.at_once && api.PyFrame_GetLineNumber(frame) > 0;
  return ends ? end_step() : 0;
}

void step_at_resume(Object* frame) {
  if (is_own_frame(frame)) step().awaiting = false;
}

void step_at_yield(Object* frame, Object* value) {
  if (!is_own_frame(frame)) return;
  if ((flags_of(step().code) & awaitable_flags) != 0) {
    step().awaiting = true;
  } else if (step().request.leaves || step().request.enters) {
    step_at_return(frame, value);
  }
}

void step_at_return(Object* frame, Object* value) {
  if (!is_own_frame(frame)) return;
  const Unobserved unobserved;
  PythonStep& request = step().request;
  if (request.leaves && value != nullptr) {
    ask({.event = Event::returned,
         .address = reinterpret_cast<std::uint64_t>(value),
         .ended_step = request.id});
  }
  // `finish` stops in the caller, even if that is a library's.
  if (request.leaves && value != nullptr) request.any_code = true;
  request.at_once = value != nullptr && (request.at_once || request.leaves);
  request.leaves = false;
  request.least_line = 0;
  request.target.clear();
  Object* caller = caller_of(frame);
  const auto is_passed_over = [](Object* each) {
    return !may_stop_in(each) ||
           is_pytorchs_relay(file_of(code_of(each))->path, name_of(code_of(each)));
  };
  while (caller != nullptr && is_passed_over(caller)) caller = caller_of(caller);
  move_to(caller);
  if (value == nullptr) step().line = 0;
  watch_again();
}

}  // namespace sonde::agent::python
