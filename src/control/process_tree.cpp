#include "control/process_tree.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "agent_link/sanitizer_runtimes.h"
#include "base/child.h"
#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/status.h"
#include "control/gpu_program.h"
#include "control/plans/entry_plan.h"
#include "control/plans/pause_plan.h"
#include "device/cuda/sanitizer.h"
#include "target/lineage.h"
#include "target/permission.h"
#include "target/procfs.h"
#include "target/python_processes.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;

constexpr auto time_between_checks = 500ms;
constexpr int idle_checks_allowed = 4;
// A child that was started just before the program's end needs this long to say who it is.
constexpr auto time_to_speak_up = 500ms;
// Helpers, such as multiprocessing's resource tracker, end within this time of the program.
constexpr auto time_to_follow_parent = 1s;
// The headers of Linux before 5.3 have no name for it.
constexpr long pidfd_open_call = 434;

}  // namespace

Process* ProcessTree::Member::live() const {
  return process && process->state() != ProcessState::replacing_image ? process.get() : nullptr;
}

ProcessTree::ProcessTree(SessionState& session) : session_(session) {
  session.connector = &connector_;
  session.serve_processes = [this] { serve_while_waiting(); };
  session.resume_descendants = [this](ProcessId caller, Clock::time_point since) {
    resume_descendants(caller, since);
  };
  connector_.on_exec = [this] {
    exec_timer_ = session_.loop.after(0ms, [this] { follow_execs(); });
  };
  call_input_ = session.loop.on_readable(session.server.fd(), [this] { serve(); });
}

ProcessTree::~ProcessTree() {
  try {
    abandon();
  } catch (...) {
    // There is nobody left to tell.
  }
}

void ProcessTree::use_device(std::string_view device, bool check) {
  const DeviceChoice choice = choose_device(device, check);
  if (!choice.sanitizer.empty()) session_.sanitizer = std::make_shared<Sanitizer>(choice.sanitizer);
  connector_.use(choice.gdb);
  session_.vendor = choice.vendor;
  if (!choice.notice.empty()) session_.notifier.notice(choice.notice);
}

ProcessId ProcessTree::launch(const Program& asked) {
  if (root_ != 0) throw Error(ErrorCode::wrong_state, "this session already has a program");
  use_device(asked.device, asked.check);
  session_.reports.start_run(asked.check_settings.suppressions);
  Program program = program_for_gpu(asked, session_);
  const SanitizerPreload runtime = prepare_for_sanitizer(program);
  if (!runtime.notice.empty()) session_.notifier.notice(runtime.notice);
  session_.launch_folder = program.folder.empty() ? current_folder() : program.folder;
  follows_children_ = program.follow_children;
  const std::shared_ptr<ElfFile> file = ElfFile::open(program.path);
  const bool takes_agent = !file || file->is_dynamic();
  const bool is_sanitized = session_.sanitizer != nullptr;
  const Preload::Settings settings{session_.server.name(),
                                   session_.vendor != Vendor::none || is_sanitized, is_sanitized,
                                   runtime.libraries};
  adopt_orphans();
  root_ = start_child({.program = program.path,
                       .arguments = program.arguments,
                       .environment = takes_agent ? preload_.environment_for(program, settings)
                                                  : program.environment,
                       .folder = program.folder,
                       .streams = program.streams,
                       .own_session = program.own_session,
                       .fixed_addresses = program.fixed_addresses,
                       .traceable = true,
                       .stop_after_exec = !takes_agent,
                       .takes_terminal = true});
  // Without a supervisor, as under an editor, nobody would be left to wait for it.
  if (tracing_ancestor() == getpid())
    dead_mans_switch_.emplace(program.own_session ? -root_ : root_);
  follow(root_);
  allow_many_descriptors();
  connector_.start_spare();
  if (takes_agent) return root_;
  Process& process = add_process(root_);
  const auto wake = [&] {
    kill(root_, SIGCONT);
    EntryPlan::push_if_wanted(process.image());
  };
  process.start(wake, false);
  return root_;
}

ProcessId ProcessTree::attach(ProcessId id, const Program& options) {
  if (core_) {
    for (const std::string& warning : core_->warnings) session_.notifier.notice(warning);
    core_->process->enter_stop(core_->stop);
    return root_;
  }
  if (root_ != 0) throw Error(ErrorCode::wrong_state, "this session already has a program");
  id = check_reachable(id);
  use_device(options.device, false);
  follows_children_ = options.follow_children;
  root_ = id;
  is_attached_ = true;
  session_.server.admit(id);
  follow(id);
  Process& process = add_process(id);
  try {
    start_attached(process, false, true);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::attach_denied) throw;
    throw explain_refusal(trace_facts(id), error.cause());
  }
  if (follows_children_) attach_descendants();
  return id;
}

void ProcessTree::attach_descendants() {
  allow_many_descriptors();
  for (const ProcessId id : python_descendants_of(root_)) {
    if (members_.contains(id)) continue;
    try {
      check_reachable(id);
      follow(id);
      start_attached(add_process(id), false, false);
      name_rank(id, agent::Event::started);
      session_.notifier.tell([id](Listener& listener) { listener.on_process(id, true); });
    } catch (const Error& error) {
      const std::shared_ptr<Process> process = members_[id].process;
      drop_process(id);
      members_.erase(id);
      session_.table.remove_sites_in(id);
      if (procfs::has_ended(id)) continue;
      const bool is_denied = process && error.code() == ErrorCode::attach_denied;
      session_.notifier.notice(fmt::format(
          "Breakpoints won't hold in the descendant {}: {}", id,
          is_denied ? explain_refusal(trace_facts(id), error.cause()).what() : error.what()));
    }
  }
}

void ProcessTree::start_attached(Process& process, bool after_exec, bool wants_stop) {
  ProgramImage& image = process.image();
  image.attachment =
      std::make_unique<Attachment>(session_, image.inferior, image.runner, image.python);
  const auto prepare = [&] {
    image.inferior.backend->halt_at_library_changes();
    if (after_exec) image.attachment->run_to_entry();
    // With the agent, a thread that is running Python can be stopped where Python can be evaluated.
    if (image.attachment->is_running_python()) image.attachment->load_agent();
    if (wants_stop) image.plans.push(std::make_shared<PausePlan>(image));
  };
  process.start(prepare, !after_exec);
}

void ProcessTree::open_core(const CoreRequest& core, const std::string& gpu_core) {
  core_ = open_core_process(session_, core, gpu_core);
  root_ = core_->process->inferior().id;
  members_[root_].process = core_->process;
  members_[root_].number = 1;
}

Process& ProcessTree::add_process(ProcessId id) {
  Member& member = members_[id];
  member.process =
      std::make_shared<Process>(session_, std::make_unique<Inferior>(id, session_.user_code));
  member.process->image().stops_on_entry = std::exchange(member.owes_step, false);
  return *member.process;
}

void ProcessTree::follow(ProcessId id) {
  Member& member = members_[id];
  if (member.number == 0) member.number = ++last_number_;
  if (!member.end) member.handle = Descriptor(static_cast<int>(syscall(pidfd_open_call, id, 0)));
  if (!check_timer_)
    check_timer_ = session_.loop.after(time_between_checks, [this] { check_backends(); });
  const auto check = [this, id] { check_end(id); };
  // A kernel before 5.3 has no descriptor for a process.
  member.end = member.handle ? session_.loop.on_readable(member.handle.get(), check)
                             : session_.loop.after(50ms, check);
}

// Sonde kills a program that is stopped at a crash or a fault, and its status is to be theirs.
void ProcessTree::note_fatal_status() {
  const auto root = members_.find(root_);
  const StopInfo* stop =
      root != members_.end() && root->second.process ? root->second.process->stop() : nullptr;
  if (stop != nullptr && stop->is_fatal() && !fatal_status_) fatal_status_ = stop->fatal_status;
}

void ProcessTree::check_end(ProcessId id) {
  if (!members_[id].handle && !procfs::has_ended(id)) {
    follow(id);
    return;
  }
  ExitStatus status;
  std::optional<ExitStatus> failure;
  if (id == root_) note_fatal_status();
  if (const std::shared_ptr<Process>& process = members_[id].process) {
    process->note_end();
    if (process->image().attachment) status = process->image().attachment->exit_status();
    failure = process->image().failure_status;
  }
  // Its gdb must go before its parent can wait for it.
  members_.erase(id);
  if (id != root_) {
    session_.table.remove_sites_in(id);
    session_.notifier.tell([id](Listener& listener) { listener.on_process(id, false); });
    if (exit_) finish_or_stay();
    return;
  }
  if (!is_attached_) status = wait_for_child(id);
  if (fatal_status_ && status.signal == SIGKILL) status = *fatal_status_;
  if (session_.reports.has_failed() && (status.signal == 0 || status.signal == SIGKILL))
    status = kernel_fault_status;
  if (failure) status = *failure;
  exit_ = {id, status.code, status.signal};
  if (const std::string fault = session_.sanitizer ? session_.sanitizer->take_fault() : "";
      !fault.empty()) {
    session_.notifier.notice("compute-sanitizer: " + fault);
  }
  ended_at_ = Clock::now();
  if (is_worth_staying())
    session_.notifier.tell([id](Listener& listener) { listener.on_process(id, false); });
  finish_or_stay();
}

// For as long as a child is stopped, or could reach a breakpoint.
bool ProcessTree::is_worth_staying() {
  if (released_ || !follows_children_ || !exit_) return false;
  const std::vector<std::shared_ptr<Process>> processes = all();
  if (std::ranges::any_of(processes, &Process::is_stopped)) return true;
  const auto is_enabled = [](const Breakpoint& each) { return each.request.enabled; };
  if (exit_->signal != 0 || std::ranges::none_of(session_.table.listed(), is_enabled)) return false;
  if (!processes.empty()) return true;
  if (Clock::now() >= ended_at_ + time_to_speak_up) return false;
  // A vfork returns in the middle of the child's exec, before that has an environment.
  const auto may_be_in_exec = [](ProcessId id) {
    return procfs::environment(id).empty() && !procfs::has_ended(id);
  };
  return std::ranges::any_of(whole_job(), may_be_in_exec) ||
         !processes_started_with(session_.server.name()).empty();
}

void ProcessTree::finish_or_stay() {
  if (!exit_) return;
  if (is_worth_staying()) {
    const bool is_late = Clock::now() > ended_at_ + time_to_follow_parent;
    if (is_late && !std::exchange(said_it_stays_, true)) {
      session_.notifier.notice(fmt::format(
          "The program exited with status {}, but its children go on. Sonde stays with them until "
          "they end or no breakpoint is left.",
          exit_->code));
    }
    stay_timer_ = session_.loop.after(50ms, [this] { finish_or_stay(); });
    return;
  }
  release_all();
  members_.clear();
  session_.notifier.tell([exit = *exit_](Listener& listener) { listener.on_exit(exit); });
  exit_.reset();
}

// Detects what no event reports: a death that gdb has missed, and an exec into a program that has
// no agent. It also detaches idle gdb processes from the children.
void ProcessTree::check_backends() {
  reap_orphans();
  for (auto& [id, member] : members_) {
    drop_if_replaced(id);
    if (!member.process && std::exchange(member.owes_pause, false) && !released_)
      add_process(id).pause();
    Process* process = member.live();
    if (process == nullptr || !process->inferior().backend) continue;
    process->inferior().backend->check_for_unseen_death();
    const bool is_idle = process->has_idle_backend() && (id != root_ || members_.size() > 1);
    member.idle_checks = is_idle ? member.idle_checks + 1 : 0;
    if (member.idle_checks > idle_checks_allowed) process->detach_idle_backend();
  }
  check_timer_.reset();
  if (!members_.empty() || exit_)
    check_timer_ = session_.loop.after(time_between_checks, [this] { check_backends(); });
}

void ProcessTree::drop_process(ProcessId id) {
  Member& member = members_[id];
  const std::shared_ptr<Process> process = std::exchange(member.process, nullptr);
  if (!process) return;
  const PlanStack& plans = process->image().plans;
  member.owes_pause = plans.find<PausePlan>() != nullptr;
  member.owes_step =
      !member.owes_pause && (plans.any(&ThreadPlan::is_step) || process->image().stops_on_entry);
  process->release();
}

// The memory of a program can't be read once an exec has replaced it.
void ProcessTree::drop_if_replaced(ProcessId id) {
  const Member& member = members_[id];
  if (!member.process || member.live() != nullptr) return;
  Inferior& inferior = member.process->inferior();
  if (inferior.backend ||
      (inferior.agent && inferior.memory.try_read<char>(inferior.agent->marker_trap)))
    return;
  drop_process(id);
  session_.table.remove_sites_in(id);
}

// For an exec that has happened under gdb. The new program keeps that gdb if no agent will speak
// for it, or if the exec came from an evaluation, whose user is owed a stop. Otherwise it is let
// go.
void ProcessTree::follow_execs() {
  for (auto& [id, member] : members_) {
    const std::shared_ptr<Process> old = member.process;
    const Backend* backend = old ? old->inferior().backend.get() : nullptr;
    if (backend == nullptr || backend->status() != Backend::Status::replaced) continue;
    const bool was_stopped = old->is_stopped();
    const bool is_root = id == root_;
    try {
      if (was_stopped || (is_root && (is_attached_ || !old->inferior().agent)))
        connector_.reuse(old->hand_over_backend());
    } catch (const Error& error) {
      if (!procfs::has_ended(id)) session_.notifier.error(error.what());
      continue;
    }
    const bool is_handed_over = !old->inferior().backend;
    drop_process(id);
    session_.table.remove_sites_in(id);
    if (!is_handed_over) continue;
    const bool wants_stop = was_stopped || std::exchange(member.owes_pause, false);
    if (is_root && is_attached_) {
      const bool owes_step = std::exchange(member.owes_step, false);
      start_attached(add_process(id), true, wants_stop || owes_step);
      continue;
    }
    ProgramImage& image = add_process(id).image();
    const auto prepare = [&] {
      EntryPlan::push_if_wanted(image);
      if (wants_stop) image.plans.push(std::make_shared<PausePlan>(image));
    };
    member.process->start(prepare, false);
  }
}

void ProcessTree::release_all() {
  if (core_) return kill_all();
  released_ = true;
  dead_mans_switch_.reset();
  session_.server.close();
  calls_.clear();
  connector_.drop_spare();
  for (auto& [id, member] : members_) drop_process(id);
}

// Shells and launchers' helpers aren't followed, and a daemon has become Sonde's own child.
std::vector<ProcessId> ProcessTree::whole_job() const {
  std::vector<ProcessId> job;
  for (const auto& [id, member] : members_) job.push_back(id);
  if (!is_attached_ && root_ != 0) {
    for (const Descendant& each : descendants_of({getpid()})) {
      if (each.parent == getpid() && !was_started_here(each.id)) job.push_back(each.id);
    }
  }
  if (job.empty()) return job;
  for (const Descendant& each : descendants_of(job)) job.push_back(each.id);
  return job;
}

bool ProcessTree::outlives_session() const {
  // An editor's program has nowhere to write once its session has failed.
  return is_attached_ || released_ || (connector_.has_lost_gdb() && !dead_mans_switch_);
}

void ProcessTree::kill_all() {
  if (core_) {
    session_.notifier.tell([id = root_](Listener& listener) { listener.on_exit({id}); });
    return;
  }
  std::set<ProcessId> killed;
  // One may have started another before it was killed.
  for (std::size_t before = SIZE_MAX; std::exchange(before, killed.size()) != killed.size();) {
    for (const ProcessId id : whole_job()) {
      if (killed.insert(id).second) kill(id, SIGKILL);
    }
  }
  is_killed_ = true;
  note_fatal_status();
  for (auto& [id, member] : members_) member.process.reset();
  release_all();
}

void ProcessTree::abandon() {
  if (core_) return;
  const bool lives = members_.contains(root_) && !is_attached_;
  if (outlives_session()) {
    release_all();
  } else {
    kill_all();
  }
  members_.clear();
  exit_.reset();
  if (lives && is_killed_) wait_for_child(root_);
}

std::shared_ptr<Process> ProcessTree::get(ProcessId id) {
  const auto member = members_.find(id);
  if (member == members_.end()) {
    if (id == root_)
      throw Error(ErrorCode::program_gone,
                  root_ == 0 ? "no program has been started" : "the program has ended");
    throw Error(ErrorCode::usage, fmt::format("there is no process {}", id),
                "`processes` lists them.");
  }
  if (released_) throw Error(ErrorCode::wrong_state, "Sonde has let go of the program");
  // A batch's next command may come before the event loop has heard of an evaluation's exec.
  if (member->second.process && !member->second.process->is_busy()) follow_execs();
  drop_if_replaced(id);
  if (!member->second.process) add_process(id);
  return member->second.process;
}

std::vector<std::shared_ptr<Process>> ProcessTree::all() const {
  std::vector<std::shared_ptr<Process>> processes;
  for (const auto& [id, member] : members_) {
    if (member.live() != nullptr) processes.push_back(member.process);
  }
  return processes;
}

std::vector<ProcessInfo> ProcessTree::list() const {
  std::vector<ProcessInfo> list;
  for (const auto& [id, member] : members_) {
    Process* process = member.live();
    if (process == nullptr) continue;
    ProcessInfo& info = list.emplace_back(ProcessInfo{.id = id,
                                                      .command = process->inferior().command_line(),
                                                      .stopped = core_ || process->is_stopped(),
                                                      .number = member.number,
                                                      .is_rank = member.is_rank});
    if (core_) continue;
    info.parent = procfs::parent(id);
    info.rank = process->inferior().rank_mark.rank;
  }
  std::ranges::sort(list, {}, &ProcessInfo::number);
  return list;
}

}  // namespace sonde
