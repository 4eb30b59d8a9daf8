#include "session/agent/python_link.h"

#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

#include "session/breakpoints/exceptions.h"
#include "target/procfs.h"

namespace sonde {
namespace {

// A C function of the interpreter's can keep the GIL for ever.
constexpr std::chrono::seconds patience_for_errand{1};

bool is_runtime(const MachineFrame& frame) {
  const std::string_view owner = frame.module ? UserCode::glue_of(*frame.module) : "CPython";
  return owner == "CPython" || owner == "libc" || owner == "Sonde";
}

}  // namespace

void PythonLink::refresh_plan() {
  if (plan_.stop_on_entry != context_.entry_pending || plan_.generation == 0) {
    plan_.stop_on_entry = context_.entry_pending;
    plan_.generation = ++context_.last_serial;
  }
  const bool is_first = !table_version_;
  if (std::exchange(table_version_, context_.table_version) == context_.table_version) return;
  std::vector<agent::PythonBreakpoint> wanted;
  for (const Breakpoint& breakpoint : context_.table.listed()) {
    const BreakpointRequest& request = breakpoint.request;
    if (!request.enabled || !may_be_python(request.location)) continue;
    if (!request.location.holds_in(debuggee_.rank_mark.rank)) continue;
    wanted.push_back({breakpoint.id, request.location.file, request.location.line,
                      request.location.name, request.condition, request.log_message});
    const auto before = std::ranges::lower_bound(plan_.breakpoints, breakpoint.id, {},
                                                 &agent::PythonBreakpoint::id);
    const bool is_new = before == plan_.breakpoints.end() || *before != wanted.back();
    gained_breakpoints_ = gained_breakpoints_ || (is_new && !is_first);
  }
  std::vector<agent::PythonCatch> catches = python_catches(context_, debuggee_.rank_mark.rank);
  const bool same_catches = std::exchange(plan_.catches, catches) == catches;
  if (same_catches && wanted == plan_.breakpoints) return;
  plan_.breakpoints = std::move(wanted);
  plan_.generation = ++context_.last_serial;
  // An interpreter fetches its first plan as it starts, and a forked one has its parent's.
  breakpoints_behind_ = !is_first;
}

void PythonLink::set_step(const std::optional<agent::PythonStep>& step, ThreadId thread) {
  if (!step && !plan_.step) return;
  plan_.step = step;
  plan_.generation = ++context_.last_serial;
  step_thread_ = thread;
  // A step that is over needs no hurry: the agent hears of that when the step next fires.
  step_behind_ = step.has_value();
  gates_.clear();
}

bool PythonLink::is_on_errand() const {
  return errand_ends_ && std::chrono::steady_clock::now() < *errand_ends_;
}

bool PythonLink::is_behind() {
  refresh_plan();
  return running && (breakpoints_behind_ || step_behind_);
}

std::optional<agent::Plan> PythonLink::plan_for(const agent::Request& request) {
  refresh_plan();
  breakpoints_behind_ = gained_breakpoints_ = step_behind_ = false;
  if (request.generation == plan_.generation) errand_ends_.reset();
  return request.generation != plan_.generation ? std::optional(plan_) : std::nullopt;
}

void PythonLink::take_bindings(const std::vector<agent::Binding>& bindings) {
  for (const agent::Binding& binding : bindings) {
    if (binding.malformed) {
      context_.on_malformed(binding.breakpoint, binding.problem);
    } else if (!binding.problem.empty()) {
      context_.table.set_problem(binding.breakpoint, binding.problem);
    } else {
      context_.table.add_site(binding.breakpoint, {FrameKind::python, debuggee_.id,
                                                   binding.function, binding.file, binding.line});
    }
  }
}

// The kernel's own codes for a call that a signal has cut short run from 512 to 516.
bool PythonLink::is_blocked(ThreadId thread) {
  const gdb::ThreadRegisters& registers = debuggee_.tracer->registers(thread);
  const auto failure = -static_cast<std::int64_t>(registers.general.values[rax]);
  return registers.system_call >= 0 && (failure == EINTR || (failure >= 512 && failure <= 516));
}

// Not in the allocator, the loader or a half-updated object, and not queueing for the GIL.
bool PythonLink::is_safe(ThreadId thread) {
  if (debuggee_.crashes.contains(thread)) {
    return !is_runtime(debuggee_.stack(debuggee_.thread_ref(thread)).machine.front());
  }
  const gdb::ThreadRegisters registers = debuggee_.tracer->registers(thread);
  if (debuggee_.agent && registers.general.pc() == debuggee_.agent->marker_trap + 1) return true;
  const MachineFrame innermost = debuggee_.machine_frames(thread, 1).front();
  if (!is_blocked(thread)) return !is_runtime(innermost);
  if (registers.system_call != SYS_futex) return true;
  const bool holds_libc_lock =
      innermost.module &&
      innermost.module->scopes_at(registers.general.pc()).back().name == "__lll_lock_wait_private";
  return !holds_libc_lock && !debuggee_.python()->is_gil_futex(registers.general.values[rdi]);
}

std::optional<ThreadId> PythonLink::gil_holder() {
  if (debuggee_.python() == nullptr) return std::nullopt;
  const std::vector<cpython::PythonThread> states = debuggee_.python_threads();
  const auto holder = std::ranges::find_if(states, &cpython::PythonThread::holds_gil);
  if (holder == states.end()) return std::nullopt;
  for (const ThreadId thread : procfs::threads(debuggee_.id)) {
    if (debuggee_.tracer->registers(thread).thread_pointer == holder->pthread) return thread;
  }
  return std::nullopt;
}

std::optional<ThreadId> PythonLink::runner_for(ThreadId wanted) {
  if (!running && before_running) before_running();
  if (!running || debuggee_.python() == nullptr) return std::nullopt;
  const std::optional<cpython::PythonThread> state = debuggee_.python_thread(wanted);
  const std::optional<ThreadId> holder = state && state->holds_gil ? wanted : gil_holder();
  if (holder && is_safe(*holder)) return holder;
  return is_safe(wanted) ? std::optional(wanted) : std::nullopt;
}

bool PythonLink::is_busy_in_interpreter(ThreadId thread) {
  if (!running || is_safe(thread) || is_blocked(thread)) return false;
  const Stack& stack = debuggee_.stack({debuggee_.id, thread});
  const auto python =
      std::ranges::find_if(stack.frames, [](const auto& each) { return each.python.has_value(); });
  return python != stack.frames.end() &&
         std::ranges::all_of(std::span(stack.machine).first(python->machine + 1), is_runtime);
}

void PythonLink::deliver_breakpoints(ThreadId preferred) {
  if (!is_behind() || !gained_breakpoints_ || !debuggee_.crashes.empty()) return;
  const std::optional<ThreadId> runner = runner_for(preferred);
  const std::optional<ThreadId> holder = gil_holder();
  if (runner && (!holder || holder == runner)) excursions_.run_job(*runner, {});
}

void PythonLink::add_gate_of(ThreadId thread) {
  if (!debuggee_.python_thread(thread) || is_busy_in_interpreter(thread)) return;
  const Stack& stack = debuggee_.stack({debuggee_.id, thread});
  const auto python =
      std::ranges::find_if(stack.frames, [](const auto& each) { return each.python.has_value(); });
  if (python != stack.frames.end() && python->shown.caveat.empty() && python->machine > 0) {
    gates_.push_back(stack.machine[python->machine].registers.pc());
  }
}

void PythonLink::open_gates() {
  if (!is_behind() || debuggee_.python() == nullptr || !debuggee_.crashes.empty()) {
    gates_.clear();
    return;
  }
  if (std::exchange(gates_generation_, plan_.generation) == plan_.generation) return;
  gates_.clear();
  const std::vector<ThreadId> threads =
      breakpoints_behind_ ? procfs::threads(debuggee_.id) : std::vector{step_thread_};
  for (const ThreadId thread : threads) add_gate_of(thread);
  if (breakpoints_behind_ || (plan_.step && plan_.step->enters)) {
    for (const ModulePtr& module : debuggee_.modules().all()) {
      const bool may_have =
          UserCode::glue_of(*module) == "CPython" || module == debuggee_.modules().executable();
      auto entry = may_have ? module->exported("_PyEval_EvalFrameDefault") : std::nullopt;
      if (may_have && !entry) entry = module->exported("PyEval_EvalFrameEx");
      if (entry) gates_.push_back(*entry);
    }
  }
  // A loop of plain bytecode passes no gate. A short-lived thread asks for the GIL instead.
  const auto busy =
      std::ranges::find_if(threads, [&](ThreadId each) { return is_busy_in_interpreter(each); });
  if (busy == threads.end()) return errand_ends_.reset();
  if (gained_breakpoints_ && !errand_ends_)
    errand_ends_ = std::chrono::steady_clock::now() + patience_for_errand;
  for (const ThreadId thread : procfs::threads(debuggee_.id)) {
    const MachineFrame innermost = debuggee_.machine_frames(thread, 1).front();
    const bool in_libc = innermost.module && UserCode::glue_of(*innermost.module) == "libc";
    if (in_libc && !is_blocked(thread)) continue;
    excursions_.run_job(thread, {.kind = agent::Job::Kind::follow_plan_later});
    return;
  }
  // Starting a thread isn't safe in libc. It won't be there for long.
  const std::vector<MachineFrame>& frames = debuggee_.stack({debuggee_.id, *busy}).machine;
  const auto outside = std::ranges::find_if(frames, [](const MachineFrame& frame) {
    return frame.module && UserCode::glue_of(*frame.module) != "libc";
  });
  if (outside != frames.end()) gates_.push_back(outside->registers.pc());
  gates_generation_ = 0;
}

bool PythonLink::pass_gate(ThreadId thread, Address pc) {
  if (std::ranges::count(gates_, pc) == 0) return false;
  if (is_behind() && gates_generation_ != 0) {
    excursions_.run_job(thread, {});
    errand_ends_.reset();
  }
  gates_.clear();
  return true;
}

}  // namespace sonde
