#include "session/process_tree.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/child.h"
#include "base/error.h"
#include "base/files.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;
using agent::Event;

constexpr std::string_view preload = "LD_PRELOAD=";

}  // namespace

ProcessTree::ProcessTree(Context& context) : context_(context) {
  context.collect_calls = [this] { collect_calls(); };
  context.make_tracer = [this] {
    return spare_tracer_ ? std::move(spare_tracer_) : std::make_unique<gdb::Tracer>(gdb_);
  };
  call_input_ = context.loop.on_readable(context.server.fd(), [this] {
    collect_calls();
    dispatch_calls();
  });
}

ProcessTree::~ProcessTree() {
  abandon();
}

std::vector<std::string> ProcessTree::environment_for(const Program& program) {
  std::string path = support_folder() + "/" + agent::library_name;
  if (!is_regular_file(path)) {
    throw Error(ErrorCode::system, "Sonde's agent is missing: " + path,
                "Build or install Sonde again.");
  }
  // The loader splits its list at these.
  if (path.find_first_of(" :$") != std::string::npos) {
    agent_file_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    path = fmt::format("/proc/{}/fd/{}", getpid(), agent_file_.get());
  }
  std::vector<std::string> environment = program.environment;
  const auto theirs = std::ranges::find_if(
      environment, [](const std::string& each) { return each.starts_with(preload); });
  if (theirs != environment.end()) {
    theirs->insert(preload.size(), path + ":");
  } else {
    environment.push_back(std::string(preload) + path);
  }
  environment.push_back(fmt::format(
      "{}={}:{}:{}{}", agent::settings_variable, getpid(), context_.server.name(),
      program.hold_interrupts ? "hold_interrupts=1," : "", program.check ? "check=1," : ""));
  return environment;
}

ProcessId ProcessTree::launch(const Program& program) {
  if (root_ != 0) throw Error(ErrorCode::wrong_state, "this session already has a program");
  gdb_ = gdb::Client::find_gdb();
  follows_children_ = program.follow_children;
  const std::shared_ptr<ElfFile> file = ElfFile::open(program.path);
  const bool takes_agent = !file || file->is_dynamic();
  root_ = start_child({.program = program.path,
                       .arguments = program.arguments,
                       .environment = takes_agent ? environment_for(program) : program.environment,
                       .folder = program.folder,
                       .streams = program.streams,
                       .own_session = program.own_session,
                       .ends_with_parent = true,
                       .traceable = true,
                       .stop_after_exec = !takes_agent});
  follow(root_);
  // It takes longer to start than most programs take to reach a breakpoint.
  spare_tracer_ = std::make_unique<gdb::Tracer>(gdb_);
  if (!takes_agent) get(root_)->guarded([&] { get(root_)->start_traced(); });
  return root_;
}

void ProcessTree::follow(ProcessId id) {
  Member& member = members_[id];
  if (!member.end) member.handle = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, id, 0)));
  const auto check = [this, id] { check_end(id); };
  // A kernel before 5.3 has no descriptor for a process.
  member.end = member.handle ? context_.loop.on_readable(member.handle.get(), check)
                             : context_.loop.after(50ms, check);
}

void ProcessTree::check_end(ProcessId id) {
  if (!members_[id].handle && !procfs::has_ended(id)) {
    follow(id);
    return;
  }
  if (id == root_ && members_[id].image)
    root_doom_ = root_doom_ ? root_doom_ : members_[id].image->doom();
  // Its gdb must go before its parent can wait for it.
  members_.erase(id);
  if (id != root_) {
    context_.table.remove_sites([&](BreakpointId, const Site& site) { return site.process == id; });
    context_.tell([id](Listener& listener) { listener.on_process(id, false); });
    return;
  }
  const ExitStatus status = wait_for_child(id);
  const bool was_ended_for_it = root_doom_ && status.signal == SIGKILL;
  const Exit exit{id, was_ended_for_it ? *root_doom_ : status.code,
                  was_ended_for_it ? *root_doom_ - 128 : status.signal};
  release_all();
  members_.clear();
  context_.tell([exit](Listener& listener) { listener.on_exit(exit); });
}

void ProcessTree::drop_image(ProcessId id) {
  const std::shared_ptr<Process> image = std::exchange(members_[id].image, nullptr);
  if (!image) return;
  image->guarded([&] { image->release(); });
}

void ProcessTree::release_all() {
  released_ = true;
  context_.server.close();
  calls_.clear();
  spare_tracer_.reset();
  for (auto& [id, member] : members_) drop_image(id);
}

void ProcessTree::kill_all() {
  for (auto& [id, member] : members_) kill(id, SIGKILL);
  if (members_.contains(root_) && members_[root_].image) root_doom_ = members_[root_].image->doom();
  for (auto& [id, member] : members_) member.image.reset();
  release_all();
}

void ProcessTree::abandon() {
  const bool lives = members_.contains(root_);
  kill_all();
  members_.clear();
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

// This also runs while Sonde waits for a gdb, and then most requests must wait for the event loop.
// But code that runs for an evaluation can't go on until it is answered, nor can its children.
void ProcessTree::collect_calls() {
  for (AgentCall& call : context_.server.take_calls()) calls_.push_back(std::move(call));
  if (std::ranges::any_of(all(), &Process::is_on_excursion)) {
    dispatch_calls();
  } else if (!calls_.empty()) {
    call_timer_ = context_.loop.after(0ms, [this] { dispatch_calls(); });
  }
}

void ProcessTree::dispatch_calls() {
  while (!calls_.empty()) {
    AgentCall call = std::move(calls_.front());
    calls_.pop_front();
    try {
      dispatch(std::move(call));
    } catch (const Error& error) {
      context_.error(error.what());
    }
  }
}

void ProcessTree::dispatch(AgentCall call) {
  const ProcessId id = call.process;
  const Event event = call.request.event;
  const bool is_new_image = event == Event::started || event == Event::forked;
  const bool is_member = members_.contains(id);
  if (is_member && (event == Event::replacing_image || is_new_image)) {
    drop_image(id);
    context_.table.remove_sites([&](BreakpointId, const Site& site) { return site.process == id; });
  }
  if (is_new_image && !procfs::has_ended(id)) {
    auto image = std::make_shared<Process>(context_, id);
    const auto parent = members_.find(procfs::parent(id));
    const Process* parent_image = parent != members_.end() ? parent->second.image.get() : nullptr;
    if (event == Event::forked) image->clean_after_fork(parent_image);
    // The child of a wrapper script is what the user meant to debug.
    const bool parent_is_wrapper =
        event == Event::started && std::ranges::none_of(all(), [](const auto& each) {
          return each->debuggee().python() != nullptr;
        });
    if (!is_member && !follows_children_ && !parent_is_wrapper) {
      call.answer({.dismissed = true});
      return;
    }
    if (!is_member) {
      follow(id);
      context_.tell([id](Listener& listener) { listener.on_process(id, true); });
    }
    members_[id].image = std::move(image);
  }
  const std::shared_ptr<Process> image = members_.contains(id) ? members_[id].image : nullptr;
  if (image) {
    image->guarded([&] { image->serve(std::move(call)); });
  } else {
    call.answer({.dismissed = event != Event::replacing_image});
  }
}

}  // namespace sonde
