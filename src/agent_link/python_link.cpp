#include "agent_link/python_link.h"

#include <algorithm>
#include <utility>

#include "breakpoints/exceptions.h"
#include "inferior/safe_threads.h"

namespace sonde {
namespace {

// A C function of the interpreter's can keep the GIL for ever.
constexpr std::chrono::seconds sync_timeout{1};

}  // namespace

std::uint64_t next_serial() {
  static std::uint64_t last = 0;
  return ++last;
}

void PythonLink::refresh_config() {
  const bool is_first = !table_version_;
  if (std::exchange(table_version_, table_.version()) == table_.version()) return;
  std::vector<agent::PythonBreakpoint> wanted;
  std::vector<agent::PythonWatch> watches;
  for (const Breakpoint& breakpoint : table_.listed()) {
    const BreakpointRequest& request = breakpoint.request;
    const auto is_compared = [&](const Site& site) {
      return site.kind == FrameKind::python && site.process == inferior_.id && site.address == 0;
    };
    if (request.location.kind == Location::Kind::watch &&
        std::ranges::any_of(breakpoint.sites, is_compared))
      watches.push_back({breakpoint.id, request.enabled, request.condition});
    if (!request.enabled || !may_be_python(request.location)) continue;
    if (!request.location.holds_in(inferior_.rank_mark.rank)) continue;
    wanted.push_back({breakpoint.id, request.location.file, request.location.line,
                      request.location.name, request.condition, request.log_message,
                      request.location.thread});
    const auto before = std::ranges::lower_bound(config_.breakpoints, breakpoint.id, {},
                                                 &agent::PythonBreakpoint::id);
    const bool is_new = before == config_.breakpoints.end() || *before != wanted.back();
    gained_breakpoints_ = gained_breakpoints_ || (is_new && !is_first);
  }
  std::vector<agent::PythonCatch> catches = python_catches(table_, inferior_);
  const bool same_catches = std::exchange(config_.catches, catches) == catches;
  const bool same_watches = std::exchange(config_.watches, watches) == watches;
  if (same_catches && same_watches && wanted == config_.breakpoints) return;
  config_.breakpoints = std::move(wanted);
  config_.generation = next_serial();
  // An interpreter fetches its first configuration as it starts, and a forked one has its parent's.
  breakpoints_behind_ = !is_first;
}

void PythonLink::set_stop_on_entry(bool wanted) {
  if (std::exchange(config_.stop_on_entry, wanted) != wanted) config_.generation = next_serial();
}

void PythonLink::set_step(const std::optional<agent::PythonStep>& step, ThreadId thread) {
  if ((step ? step->id : 0) == (config_.step ? config_.step->id : 0)) return;
  config_.step = step;
  config_.generation = next_serial();
  step_thread_ = thread;
  // A step that is over needs no hurry: the agent hears of that when the step next fires.
  step_behind_ = step.has_value();
  safepoints_.clear();
}

bool PythonLink::has_pending_sync() const {
  return sync_deadline_ && std::chrono::steady_clock::now() < *sync_deadline_;
}

bool PythonLink::is_behind() {
  refresh_config();
  return inferior_.agent_runs_python && (breakpoints_behind_ || step_behind_);
}

std::optional<agent::TracingConfig> PythonLink::config_for(const agent::Request& request) {
  refresh_config();
  const bool is_in_force = request.generation == config_.generation;
  // Applying a configuration runs Python, which can hand the GIL to another thread. So the
  // safepoints stay until the agent says that the new breakpoints are in force.
  breakpoints_behind_ = breakpoints_behind_ && !is_in_force && !safepoints_.empty();
  gained_breakpoints_ = step_behind_ = false;
  table_.note_undelivered(inferior_.id, false);
  if (!is_in_force) return config_;
  sync_deadline_.reset();
  return std::nullopt;
}

void PythonLink::take_bindings(const std::vector<agent::Binding>& bindings) {
  for (const agent::Binding& binding : bindings) {
    if (binding.malformed) {
      table_.on_malformed(binding.breakpoint, binding.problem);
    } else if (!binding.problem.empty()) {
      table_.set_problem(binding.breakpoint, binding.problem);
    } else {
      table_.add_site(binding.breakpoint, {FrameKind::python, inferior_.id, binding.function,
                                           binding.file, binding.line});
    }
  }
}

// Returns whether the thread has put the configuration in force.
bool PythonLink::fetch_on(ThreadId thread, agent::Job::Kind how) {
  safepoints_.clear();
  safepoints_generation_ = 0;
  runner_.run_job(thread, {.kind = how});
  if (is_behind()) return false;
  sync_deadline_.reset();
  return true;
}

void PythonLink::deliver_breakpoints(ThreadId preferred) {
  if (!is_behind() || !gained_breakpoints_ || !inferior_.crashes.empty()) return;
  const std::optional<ThreadId> runner = runner_.python_runner_for(preferred);
  const std::optional<ThreadId> holder = gil_holder(inferior_);
  if (runner && (!holder || holder == runner)) fetch_on(*runner, agent::Job::Kind::fetch_config);
  table_.note_undelivered(inferior_.id, gained_breakpoints_);
}

// Where the thread returns to the interpreter.
void PythonLink::add_safepoint_of(ThreadId thread) {
  if (!inferior_.python_thread(thread) || is_busy_in_interpreter(inferior_, thread)) return;
  const Stack& stack = inferior_.stack({inferior_.id, thread});
  const StackFrame* python = stack.first_python();
  if (python != nullptr && python->shown.caveat.empty() && python->machine > 0) {
    safepoints_.push_back(stack.machine[python->machine].registers.pc());
  }
}

void PythonLink::add_interpreter_entries() {
  for (const ModulePtr& module : inferior_.modules().all()) {
    if (UserCode::glue_of(*module) != "CPython" && module != inferior_.modules().executable())
      continue;
    std::optional<Address> entry = module->exported("_PyEval_EvalFrameDefault");
    if (!entry) entry = module->exported("PyEval_EvalFrameEx");
    if (entry) safepoints_.push_back(*entry);
  }
}

// A loop of plain bytecode passes no safepoint. A short-lived thread asks for the GIL instead, and
// then passes one of its own.
void PythonLink::sync_in_background(ThreadId busy) {
  if (gained_breakpoints_ && !sync_deadline_)
    sync_deadline_ = std::chrono::steady_clock::now() + sync_timeout;
  for (const ThreadId thread : inferior_.threads()) {
    if (!can_call_libc(inferior_, thread)) continue;
    runner_.run_job(thread, {.kind = agent::Job::Kind::fetch_config_later});
    if (inferior_.agent) safepoints_.push_back(inferior_.agent->safepoint);
    return;
  }
  // No thread can start another now. Try again when the busy one has left libc.
  const std::vector<MachineFrame>& frames = inferior_.stack({inferior_.id, busy}).machine;
  const auto outside = std::ranges::find_if_not(frames, may_hold_libc_lock);
  if (outside != frames.end()) safepoints_.push_back(outside->registers.pc());
  safepoints_generation_ = 0;
}

void PythonLink::choose_safepoints() {
  if (expects_fetch_) return;
  if (!is_behind() || inferior_.python() == nullptr || !inferior_.crashes.empty()) {
    safepoints_.clear();
    return;
  }
  if (std::exchange(safepoints_generation_, config_.generation) == config_.generation) return;
  safepoints_.clear();
  const std::vector<ThreadId> threads =
      breakpoints_behind_ ? inferior_.threads() : std::vector{step_thread_};
  for (const ThreadId thread : threads) add_safepoint_of(thread);
  if (breakpoints_behind_ || (config_.step && config_.step->enters)) add_interpreter_entries();
  const auto busy = std::ranges::find_if(
      threads, [&](ThreadId each) { return is_busy_in_interpreter(inferior_, each); });
  if (busy != threads.end()) {
    sync_in_background(*busy);
  } else {
    sync_deadline_.reset();
  }
}

void PythonLink::pass_safepoint(ThreadId thread, Address pc) {
  if (std::ranges::count(safepoints_, pc) == 0) return;
  std::vector<Address> planted = std::exchange(safepoints_, {});
  if (!is_behind() || safepoints_generation_ == 0 ||
      fetch_on(thread, agent::Job::Kind::fetch_config_if_attached))
    return;
  // The interpreter's loop hands the GIL over inline, and that was the return from its wait. The
  // thread is not ready to run Python there, and is about to be busy.
  std::erase(planted, pc);
  safepoints_ = std::move(planted);
  safepoints_generation_ = config_.generation;
  if (inferior_.agent && std::ranges::count(safepoints_, inferior_.agent->safepoint) == 0)
    sync_in_background(thread);
}

}  // namespace sonde
