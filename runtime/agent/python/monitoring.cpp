// Events through sys.monitoring. Every place that turns out to need none disables itself, so it
// costs one event, and nothing has to be taken down.
#include <algorithm>
#include <array>

#include "runtime/agent/link.h"
#include "runtime/agent/python/event_source.h"
#include "runtime/agent/python/events.h"
#include "runtime/agent/python/exceptions.h"
#include "runtime/agent/python/helper.h"
#include "runtime/agent/python/interpreters.h"
#include "runtime/agent/python/source_files.h"
#include "runtime/agent/python/step.h"
#include "runtime/agent/python/watch.h"

namespace sonde::agent::python {
namespace {

enum EventName {
  start,
  resume,
  thrown,
  line,
  instruction,
  returned,
  yielded,
  unwound,
  raised,
  event_count
};
std::array<long, event_count> bits{};

int number(Object* value) {
  return static_cast<int>(api.PyLong_AsLong(value));
}

// A jump within one line raises no event, and so can't disable its instrumentation. Line events
// would slow such code for good, so the other functions of a breakpoint's file don't get them.
bool has_breakpoint_line(Object* code) {
  const Unobserved unobserved;
  const std::shared_ptr<const SourceFile> file = file_of(code);
  const Ref lines = call_helper("lines_of", api.Py_BuildValue("(O)", code));
  return !lines || std::ranges::any_of(items_of(lines.get()), [&](Object* each) {
    return file->by_line.contains(number(each));
  });
}

void instrument(Object* code, const Needs& needs) {
  const bool wants_lines = needs.lines || (needs.breakpoint_lines && has_breakpoint_line(code));
  long events = wants_lines ? bits[line] : 0;
  if (needs.exits) events |= bits[returned] | bits[yielded];
  if (needs.instructions) events |= bits[instruction];
  if (events == 0) return;
  const Interpreter& own = this_interpreter();
  checked(
      api.PyObject_CallMethod(own.monitoring, "set_local_events", "iOl", own.tool, code, events));
}

// A verdict that was reached under an older configuration must not disable anything.
template <bool (*handle)(Object* const*)>
Object* callback(Object* disable, Object* const* arguments, long /*count*/) {
  const std::uint64_t epoch = watch_epoch();
  const bool keep = handle(arguments) || epoch != watch_epoch();
  return Ref::to(keep ? api.none : disable).release();
}

bool handle_start(Object* const* arguments) {
  if (!is_linked()) return false;
  const Needs needs = needs_at_start(arguments[0], api.PyEval_GetGlobals());
  instrument(arguments[0], needs);
  if (needs.starts) on_start(arguments[0], number(arguments[1]));
  return needs.starts;
}

bool handle_resume(Object* const* arguments) {
  const Needs needs = needs_of(arguments[0]);
  instrument(arguments[0], needs);
  if (needs.exits) step_at_resume(api.PyEval_GetFrame());
  return needs.exits;
}

bool handle_throw(Object* const* arguments) {
  handle_resume(arguments);
  return true;  // it can't be disabled
}

bool handle_line(Object* const* arguments) {
  return is_linked() && on_line(arguments[0], number(arguments[1]));
}

bool handle_instruction(Object* const* arguments) {
  if (!step_wants_instructions(arguments[0])) return false;
  on_instruction();
  return true;
}

template <void (*leave)(Object*, Object*)>
bool handle_exit(Object* const* arguments) {
  if (!step_follows(arguments[0])) return false;
  leave(api.PyEval_GetFrame(), arguments[2]);
  return true;
}

bool handle_unwind(Object* const* arguments) {
  if (step_follows(arguments[0])) step_at_return(api.PyEval_GetFrame(), nullptr);
  return true;  // it can't be disabled
}

bool handle_raise(Object* const* arguments) {
  on_raise(arguments[2], nullptr);
  return true;  // it can't be disabled
}

constinit std::array<MethodDefinition, event_count> callbacks = {{
    {"PY_START", callback<handle_start>},
    {"PY_RESUME", callback<handle_resume>},
    {"PY_THROW", callback<handle_throw>},
    {"LINE", callback<handle_line>},
    {"INSTRUCTION", callback<handle_instruction>},
    {"PY_RETURN", callback<handle_exit<step_at_return>>},
    {"PY_YIELD", callback<handle_exit<step_at_yield>>},
    {"PY_UNWIND", callback<handle_unwind>},
    {"RAISE", callback<handle_raise>},
}};

// 3 and 4 are assigned to nobody, which leaves the debugger's own id to pdb.
bool claim_tool(Object*& monitoring, int& tool) {
  if (monitoring == nullptr) monitoring = Ref::to(api.PySys_GetObject("monitoring")).release();
  if (monitoring == nullptr) return false;
  for (const int id : {4, 3, 0, 5, 2, 1}) {
    if (tool < 0 &&
        checked(api.PyObject_CallMethod(monitoring, "use_tool_id", "is", id, "sonde"))) {
      tool = id;
    }
  }
  const Ref events = checked(api.PyObject_GetAttrString(monitoring, "events"));
  if (tool < 0) {
    ask({.event = Event::notice,
         .text = bytes_of(call_helper("tools_in_the_way", api.Py_BuildValue("()")).get())});
  }
  if (tool < 0 || !events) return false;
  const Ref disable(api.PyObject_GetAttrString(monitoring, "DISABLE"));
  for (std::size_t i = 0; i < callbacks.size(); ++i) {
    MethodDefinition& definition = callbacks.at(i);
    bits.at(i) = number(Ref(api.PyObject_GetAttrString(events.get(), definition.name)).get());
    checked(api.PyObject_CallMethod(monitoring, "register_callback", "ilN", tool, bits.at(i),
                                    api.PyCFunction_NewEx(&definition, disable.get(), nullptr)));
  }
  return true;
}

}  // namespace

void watch_by_monitoring(bool wanted) {
  Object*& monitoring = this_interpreter().monitoring;
  int& tool = this_interpreter().tool;
  if (tool < 0 && !(wanted && claim_tool(monitoring, tool))) return;
  long events = wanted ? bits[start] | bits[resume] | bits[thrown] : 0;
  if (step_in_progress()) events |= bits[unwound];
  if (wants_raises()) events |= bits[raised];
  checked(api.PyObject_CallMethod(monitoring, "set_events", "il", tool, events));
  if (!wanted) return;
  checked(api.PyObject_CallMethod(monitoring, "restart_events", nullptr));
  // Looking at a file runs Python, and then other threads may run on and drop their frames.
  std::vector<Ref> running;
  for (ThreadState* thread : all_threads()) {
    for (Object* frame : frames_of(thread)) running.push_back(Ref::to(code_of(frame)));
  }
  for (const Ref& code : running) instrument(code.get(), needs_of(code.get()));
}

}  // namespace sonde::agent::python
