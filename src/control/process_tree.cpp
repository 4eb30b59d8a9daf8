#include "control/process_tree.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/child.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/status.h"
#include "control/gpu_program.h"
#include "device/cuda/sanitizer.h"
#include "target/lineage.h"
#include "target/permission.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;

constexpr auto time_between_rounds = 500ms;
constexpr int idle_rounds_allowed = 4;
// A child that was started just before the program's end needs this long to say who it is.
constexpr auto time_to_speak_up = 500ms;
// Helpers, such as multiprocessing's resource tracker, end within this time of the program.
constexpr auto time_to_follow_parent = 1s;
// The headers of Linux before 5.3 have no name for it.
constexpr long pidfd_open_call = 434;

}  // namespace

ProcessTree::ProcessTree(SessionState& context) : context_(context) {
  context.collect_calls = [this] { collect_calls(); };
  context.make_tracer = [this] {
    if (spare_tracer_) return std::move(spare_tracer_);
    auto tracer = std::make_unique<gdb::Tracer>(gdb_);
    // An agent that was loaded late doesn't hear of an exec.
    if (is_attached_) {
      tracer->catch_exec(
          [this] { exec_timer_ = context_.loop.after(0ms, [this] { follow_execs(); }); });
    }
    return tracer;
  };
  call_input_ = context.loop.on_readable(context.server.fd(), [this] {
    collect_calls();
    dispatch_calls();
  });
}

ProcessTree::~ProcessTree() {
  try {
    abandon();
  } catch (...) {
    // There is nobody left to tell, and a launched program ends with Sonde anyway.
  }
}

void ProcessTree::use_device(std::string_view device, bool check) {
  const DeviceChoice choice = choose_device(device, check);
  if (!choice.sanitizer.empty()) context_.sanitizer = std::make_shared<Sanitizer>(choice.sanitizer);
  gdb_ = choice.gdb;
  context_.vendor = choice.vendor;
  if (!choice.notice.empty()) context_.notice(choice.notice);
}

ProcessId ProcessTree::launch(const Program& asked) {
  if (root_ != 0) throw Error(ErrorCode::wrong_state, "this session already has a program");
  use_device(asked.device, asked.check);
  const Program program = program_for_gpu(asked, context_);
  follows_children_ = program.follow_children;
  const std::shared_ptr<ElfFile> file = ElfFile::open(program.path);
  const bool takes_agent = !file || file->is_dynamic();
  root_ = start_child({.program = program.path,
                       .arguments = program.arguments,
                       .environment = takes_agent ? preload_.environment_for(program, context_)
                                                  : program.environment,
                       .folder = program.folder,
                       .streams = program.streams,
                       .own_session = program.own_session,
                       .ends_with_parent = true,
                       .traceable = true,
                       .stop_after_exec = !takes_agent});
  follow(root_);
  allow_many_descriptors();
  // It takes longer to start than most programs take to reach a breakpoint.
  spare_tracer_ = std::make_unique<gdb::Tracer>(gdb_);
  if (!takes_agent) get(root_)->guarded([&] { get(root_)->start_traced(); });
  return root_;
}

ProcessId ProcessTree::attach(ProcessId id) {
  if (root_ != 0) throw Error(ErrorCode::wrong_state, "this session already has a program");
  id = check_reachable(id);
  use_device(device_to_attach, false);
  const auto image = std::make_shared<Process>(context_, id);
  root_ = id;
  is_attached_ = true;
  context_.server.admit(id);
  follow(id);
  members_[id].image = image;
  image->start_attached(false, true);
  return id;
}

void ProcessTree::follow(ProcessId id) {
  Member& member = members_[id];
  if (member.number == 0) member.number = ++last_number_;
  if (!member.end) member.handle = Descriptor(static_cast<int>(syscall(pidfd_open_call, id, 0)));
  if (!round_timer_)
    round_timer_ = context_.loop.after(time_between_rounds, [this] { make_round(); });
  const auto check = [this, id] { check_end(id); };
  // A kernel before 5.3 has no descriptor for a process.
  member.end = member.handle ? context_.loop.on_readable(member.handle.get(), check)
                             : context_.loop.after(50ms, check);
}

// A kernel's fault is no signal, though its status is that of SIGABRT.
void ProcessTree::note_doom(const Process& root) {
  const std::optional<int> status = root.doom();
  if (status && !root_doom_) root_doom_ = {*status, root.has_kernel_faulted() ? 0 : *status - 128};
}

void ProcessTree::check_end(ProcessId id) {
  if (!members_[id].handle && !procfs::has_ended(id)) {
    follow(id);
    return;
  }
  if (id == root_ && members_[id].image) note_doom(*members_[id].image);
  // A process that its gdb has left at a trap dies of that, and gdb's end is the cause to report.
  if (const auto& image = members_[id].image; image && image->inferior().tracer) {
    try {
      image->inferior().tracer->client().check_alive();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::tracer_lost) context_.fail(error.what(), status_own_failure);
    }
  }
  ExitStatus status;
  if (const auto& image = members_[id].image; image && image->attachment() != nullptr) {
    status = {status_for_signal(SIGKILL), SIGKILL};  // the one end that gdb can fail to report
    image->guarded([&] { status = image->attachment()->exit_status(); });
  }
  // Its gdb must go before its parent can wait for it.
  members_.erase(id);
  if (id != root_) {
    context_.table.remove_sites_in(id);
    context_.tell([id](Listener& listener) { listener.on_process(id, false); });
    if (exit_) finish_or_stay();
    return;
  }
  if (!is_attached_) status = wait_for_child(id);
  if (root_doom_ && status.signal == SIGKILL) status = *root_doom_;
  exit_ = {id, status.code, status.signal};
  if (const std::string fault = context_.sanitizer ? context_.sanitizer->take_fault() : "";
      !fault.empty()) {
    context_.notice("compute-sanitizer: " + fault);
  }
  ended_at_ = std::chrono::steady_clock::now();
  if (is_worth_staying())
    context_.tell([id](Listener& listener) { listener.on_process(id, false); });
  finish_or_stay();
}

// For as long as a child is stopped, or could reach a breakpoint.
bool ProcessTree::is_worth_staying() {
  if (released_ || !follows_children_ || !exit_) return false;
  const std::vector<std::shared_ptr<Process>> images = all();
  if (std::ranges::any_of(images, &Process::is_stopped)) return true;
  const auto is_enabled = [](const Breakpoint& each) { return each.request.enabled; };
  if (exit_->signal != 0 || std::ranges::none_of(context_.table.listed(), is_enabled)) return false;
  return !images.empty() || (std::chrono::steady_clock::now() < ended_at_ + time_to_speak_up &&
                             !processes_started_with(context_.server.name()).empty());
}

void ProcessTree::finish_or_stay() {
  if (!exit_) return;
  if (is_worth_staying()) {
    const bool is_late = std::chrono::steady_clock::now() > ended_at_ + time_to_follow_parent;
    if (is_late && !std::exchange(said_it_stays_, true)) {
      context_.notice(fmt::format(
          "The program exited with status {}, but its children go on. Sonde stays with them until "
          "they end or no breakpoint is left.",
          exit_->code));
    }
    stay_timer_ = context_.loop.after(50ms, [this] { finish_or_stay(); });
    return;
  }
  release_all();
  members_.clear();
  context_.tell([exit = *exit_](Listener& listener) { listener.on_exit(exit); });
  exit_.reset();
}

// Looks after the gdbs.
void ProcessTree::make_round() {
  std::vector<std::shared_ptr<Process>> idle;
  for (auto& [id, member] : members_) {
    if (!member.image || !member.image->inferior().tracer) continue;
    member.image->inferior().tracer->check_for_unseen_death();
    if (member.image->attachment() != nullptr || (id == root_ && members_.size() == 1)) continue;
    member.idle_rounds = member.image->has_idle_tracer() ? member.idle_rounds + 1 : 0;
    if (member.idle_rounds > idle_rounds_allowed) idle.push_back(member.image);
  }
  for (const auto& image : idle) image->guarded([&] { image->drop_idle_tracer(); });
  round_timer_.reset();
  if (!members_.empty() || exit_)
    round_timer_ = context_.loop.after(time_between_rounds, [this] { make_round(); });
}

void ProcessTree::drop_image(ProcessId id) {
  const std::shared_ptr<Process> image = std::exchange(members_[id].image, nullptr);
  if (!image) return;
  image->guarded([&] { image->release(); });
}

// The attached process goes on under the same gdb. Its children are let go.
void ProcessTree::follow_execs() {
  bool exec_stops = false;  // it came from an evaluation
  for (const std::shared_ptr<Process>& old : all()) {
    Inferior& replaced = old->inferior();
    if (!replaced.tracer || !replaced.tracer->has_replaced_image()) continue;
    const ProcessId id = replaced.id;
    context_.table.remove_sites_in(id);
    members_[id].image.reset();
    old->guarded([&] {
      replaced.tracer->forget_image();
      if (id != root_) return replaced.tracer->detach();
      spare_tracer_ = std::move(replaced.tracer);
    });
    if (spare_tracer_) exec_stops = old->is_stopped();
  }
  if (!spare_tracer_) return;
  // Only now has the old image gone, and with it its watch on that gdb.
  const std::shared_ptr<Process> image = get(root_);
  image->guarded([&] { image->start_attached(true, exec_stops); });
}

void ProcessTree::release_all() {
  released_ = true;
  context_.server.close();
  calls_.clear();
  spare_tracer_.reset();
  for (auto& [id, member] : members_) drop_image(id);
}

void ProcessTree::kill_all() {
  std::vector<ProcessId> doomed;
  for (const auto& [id, member] : members_) doomed.push_back(id);
  // Shells and launchers' helpers aren't followed, and would be left behind.
  if (!doomed.empty()) {
    for (const Descendant& each : descendants_of(doomed)) doomed.push_back(each.id);
  }
  for (const ProcessId id : doomed) kill(id, SIGKILL);
  if (members_.contains(root_) && members_[root_].image) note_doom(*members_[root_].image);
  for (auto& [id, member] : members_) member.image.reset();
  release_all();
}

void ProcessTree::abandon() {
  const bool lives = members_.contains(root_) && !is_attached_;
  if (is_attached_) {
    release_all();
  } else {
    kill_all();
  }
  members_.clear();
  exit_.reset();
  if (lives) wait_for_child(root_);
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
  if (!member->second.image) member->second.image = std::make_shared<Process>(context_, id);
  return member->second.image;
}

std::vector<std::shared_ptr<Process>> ProcessTree::all() const {
  std::vector<std::shared_ptr<Process>> images;
  for (const auto& [id, member] : members_) {
    if (member.image) images.push_back(member.image);
  }
  return images;
}

std::vector<ProcessInfo> ProcessTree::list() const {
  std::vector<ProcessInfo> list;
  for (const auto& [id, member] : members_) {
    if (!member.image) continue;
    list.push_back({.id = id,
                    .parent = procfs::parent(id),
                    .command = procfs::command_line(id),
                    .stopped = member.image->is_stopped(),
                    .number = member.number,
                    .rank = member.image->inferior().rank_mark.rank,
                    .is_rank = member.is_rank});
  }
  std::ranges::sort(list, {}, &ProcessInfo::number);
  return list;
}

}  // namespace sonde
