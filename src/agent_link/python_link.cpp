#include "agent_link/python_link.h"

#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

#include "breakpoints/exceptions.h"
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

void PythonLink::refresh_config() {
  if (config_.stop_on_entry != context_.entry_pending || config_.generation == 0) {
    config_.stop_on_entry = context_.entry_pending;
    config_.generation = ++context_.last_serial;
  }
  const bool is_first = !table_version_;
  if (std::exchange(table_version_, context_.table_version) == context_.table_version) return;
  std::vector<agent::PythonBreakpoint> wanted;
  for (const Breakpoint& breakpoint : context_.table.listed()) {
    const BreakpointRequest& request = breakpoint.request;
    if (!request.enabled || !may_be_python(request.location)) continue;
    if (!request.location.holds_in(inferior_.rank_mark.rank)) continue;
    wanted.push_back({breakpoint.id, request.location.file, request.location.line,
                      request.location.name, request.condition, request.log_message});
    const auto before = std::ranges::lower_bound(config_.breakpoints, breakpoint.id, {},
                                                 &agent::PythonBreakpoint::id);
    const bool is_new = before == config_.breakpoints.end() || *before != wanted.back();
    gained_breakpoints_ = gained_breakpoints_ || (is_new && !is_first);
  }
  std::vector<agent::PythonCatch> catches = python_catches(context_, inferior_.rank_mark.rank);
  const bool same_catches = std::exchange(config_.catches, catches) == catches;
  if (same_catches && wanted == config_.breakpoints) return;
  config_.breakpoints = std::move(wanted);
  config_.generation = ++context_.last_serial;
  // An interpreter fetches its first configuration as it starts, and a forked one has its parent's.
  breakpoints_behind_ = !is_first;
}

void PythonLink::set_step(const std::optional<agent::PythonStep>& step, ThreadId thread) {
  if (!step && !config_.step) return;
  config_.step = step;
  config_.generation = ++context_.last_serial;
  step_thread_ = thread;
  // A step that is over needs no hurry: the agent hears of that when the step next fires.
  step_behind_ = step.has_value();
  gates_.clear();
}

bool PythonLink::is_on_errand() const {
  return errand_ends_ && std::chrono::steady_clock::now() < *errand_ends_;
}

bool PythonLink::is_behind() {
  refresh_config();
  return running && (breakpoints_behind_ || step_behind_);
}

std::optional<agent::TracingConfig> PythonLink::config_for(const agent::Request& request) {
  refresh_config();
  breakpoints_behind_ = gained_breakpoints_ = step_behind_ = false;
  if (request.generation == config_.generation) errand_ends_.reset();
  return request.generation != config_.generation ? std::optional(config_) : std::nullopt;
}

void PythonLink::take_bindings(const std::vector<agent::Binding>& bindings) {
  for (const agent::Binding& binding : bindings) {
    if (binding.malformed) {
      context_.on_malformed(binding.breakpoint, binding.problem);
    } else if (!binding.problem.empty()) {
      context_.table.set_problem(binding.breakpoint, binding.problem);
    } else {
      context_.table.add_site(binding.breakpoint, {FrameKind::python, inferior_.id,
                                                   binding.function, binding.file, binding.line});
    }
  }
}

// The kernel's own codes for a call that a signal has cut short run from 512 to 516.
bool PythonLink::is_blocked(ThreadId thread) {
  return inferior_.registers(thread).is_blocked();
}

// Not in the allocator, the loader or a half-updated object, and not queueing for the GIL.
bool PythonLink::is_safe(ThreadId thread) {
  if (inferior_.crashes.contains(thread)) {
    return !is_runtime(inferior_.stack(inferior_.thread_ref(thread)).machine.front());
  }
  const ThreadRegisters registers = inferior_.tracer->registers(thread);
  if (inferior_.agent && registers.general.pc() == inferior_.agent->marker_trap + 1) return true;
  const MachineFrame innermost = inferior_.machine_frames(thread, 1).front();
  if (!is_blocked(thread)) return !is_runtime(innermost);
  if (registers.system_call != SYS_futex) return true;
  const bool holds_libc_lock =
      innermost.module &&
      innermost.module->scopes_at(registers.general.pc()).back().name == "__lll_lock_wait_private";
  return !holds_libc_lock && !inferior_.python()->is_gil_futex(registers.system_call_argument(0));
}

std::optional<ThreadId> PythonLink::gil_holder() {
  if (inferior_.python() == nullptr) return std::nullopt;
  const std::vector<cpython::PythonThread> states = inferior_.python_threads();
  const auto holder = std::ranges::find_if(states, &cpython::PythonThread::holds_gil);
  if (holder == states.end()) return std::nullopt;
  for (const ThreadId thread : procfs::threads(inferior_.id)) {
    if (inferior_.tracer->registers(thread).thread_pointer == holder->pthread) return thread;
  }
  return std::nullopt;
}

std::optional<ThreadId> PythonLink::runner_for(ThreadId wanted) {
  if (!running && before_running) before_running();
  if (!running || inferior_.python() == nullptr) return std::nullopt;
  const std::optional<cpython::PythonThread> state = inferior_.python_thread(wanted);
  const std::optional<ThreadId> holder = state && state->holds_gil ? wanted : gil_holder();
  if (holder && is_safe(*holder)) return holder;
  return is_safe(wanted) ? std::optional(wanted) : std::nullopt;
}

bool PythonLink::is_busy_in_interpreter(ThreadId thread) {
  if (!running || is_safe(thread) || is_blocked(thread)) return false;
  const Stack& stack = inferior_.stack({inferior_.id, thread});
  const auto python =
      std::ranges::find_if(stack.frames, [](const auto& each) { return each.python.has_value(); });
  return python != stack.frames.end() &&
         std::ranges::all_of(std::span(stack.machine).first(python->machine + 1), is_runtime);
}

void PythonLink::deliver_breakpoints(ThreadId preferred) {
  if (!is_behind() || !gained_breakpoints_ || !inferior_.crashes.empty()) return;
  const std::optional<ThreadId> runner = runner_for(preferred);
  const std::optional<ThreadId> holder = gil_holder();
  if (runner && (!holder || holder == runner)) excursions_.run_job(*runner, {});
}

void PythonLink::add_gate_of(ThreadId thread) {
  if (!inferior_.python_thread(thread) || is_busy_in_interpreter(thread)) return;
  const Stack& stack = inferior_.stack({inferior_.id, thread});
  const auto python =
      std::ranges::find_if(stack.frames, [](const auto& each) { return each.python.has_value(); });
  if (python != stack.frames.end() && python->shown.caveat.empty() && python->machine > 0) {
    gates_.push_back(stack.machine[python->machine].registers.pc());
  }
}

void PythonLink::open_gates() {
  if (!is_behind() || inferior_.python() == nullptr || !inferior_.crashes.empty()) {
    gates_.clear();
    return;
  }
  if (std::exchange(gates_generation_, config_.generation) == config_.generation) return;
  gates_.clear();
  const std::vector<ThreadId> threads =
      breakpoints_behind_ ? procfs::threads(inferior_.id) : std::vector{step_thread_};
  for (const ThreadId thread : threads) add_gate_of(thread);
  if (breakpoints_behind_ || (config_.step && config_.step->enters)) {
    for (const ModulePtr& module : inferior_.modules().all()) {
      const bool may_have =
          UserCode::glue_of(*module) == "CPython" || module == inferior_.modules().executable();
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
  for (const ThreadId thread : procfs::threads(inferior_.id)) {
    const MachineFrame innermost = inferior_.machine_frames(thread, 1).front();
    const bool in_libc = innermost.module && UserCode::glue_of(*innermost.module) == "libc";
    if (in_libc && !is_blocked(thread)) continue;
    excursions_.run_job(thread, {.kind = agent::Job::Kind::fetch_config_later});
    return;
  }
  // Starting a thread isn't safe in libc. It won't be there for long.
  const std::vector<MachineFrame>& frames = inferior_.stack({inferior_.id, *busy}).machine;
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
