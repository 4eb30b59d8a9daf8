#include "join/remote_session.h"

#include <fcntl.h>

#include <csignal>

#include "base/child.h"
#include "base/limits.h"
#include "join/peer_registry.h"

namespace sonde::join {
namespace {

using namespace std::chrono_literals;

ProcessId& process_in(ProcessId& id) {
  return id;
}
ProcessId& process_in(ThreadRef& thread) {
  return thread.process;
}
ProcessId& process_in(FrameRef& frame) {
  return frame.thread.process;
}
ProcessId& process_in(ReverseRequest& request) {
  return process_in(request.frame);
}

// A function about one process is forwarded by `call`, and one about none by `ask`.
class RemoteSession final : public Session {
 public:
  RemoteSession(EventLoop& loop, Listener& listener, const std::string& address,
                std::optional<std::chrono::milliseconds> hang_limit)
      : loop_(loop), peers_(loop, listener, table_, address) {
    peers_.hang_limit = hang_limit;
    table_.on_change = [this](BreakpointId id) {
      peers_.notify([this, id](Listener& told) {
        if (table_.has(id)) told.on_breakpoint_changed(table_.get(id));
      });
    };
    peers_.on_empty = [this](const Exit& exit) {
      if (launcher_ == 0) finish(exit);
    };
  }

  ProcessId launch(const Program& program) override {
    if (!program.path.empty()) {
      // At a prompt, Ctrl-C and what is typed are Sonde's, and a launcher would take both.
      const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
      launcher_ = start_child({.program = program.path,
                               .arguments = program.arguments,
                               .environment = program.environment,
                               .folder = program.folder,
                               .streams = {program.hold_interrupts ? nothing.get() : -1, -1, -1},
                               .own_session = program.hold_interrupts});
      watch_launcher();
    }
    allow_many_descriptors();
    Program options = program;
    options.arguments = options.environment = {};
    options.hold_interrupts = options.strict_conditions = false;
    peers_.open(options);
    return launcher_ != 0 ? launcher_ : PeerRegistry::first_id;
  }
  ProcessId attach(ProcessId /*process*/) override {
    throw Error(ErrorCode::usage, "a front end that listens can't also attach",
                "Leave --listen out.");
  }
  void configure_attach(const Program& /*options*/) override {}
  void terminate() override {
    peers_.quitting = true;
    peers_.broadcast(one_way_call<&Session::terminate>());
    if (launcher_ != 0) kill(launcher_, SIGTERM);
    // A member that hangs must not keep the user here.
    quit_timer_ = loop_.after(launcher_ == 0 && peers_.empty() ? 0s : 10s, [this] {
      if (launcher_ != 0) kill(launcher_, SIGKILL);
      finish({});
    });
  }
  void detach() override { peers_.broadcast(one_way_call<&Session::detach>()); }
  void send_signal(ProcessId process, int signal) override {
    if (process == launcher_) {
      kill(launcher_, signal);
    } else if (process == PeerRegistry::first_id) {
      finish({.code = 128 + signal, .signal = signal});
    } else {
      call<&Session::send_signal>(process, signal);
    }
  }

  Breakpoint add_breakpoint(const BreakpointRequest& request,
                            const std::optional<FrameRef>& frame) override {
    const BreakpointId id = table_.add(request);
    if (!frame) return publish(id);
    try {
      std::optional<FrameRef> there = frame;
      peers_.ask(route(*there), Kind::set_breakpoint, encode(id, request, there), false);
    } catch (const Error&) {
      table_.remove(id);
      throw;
    }
    return table_.get(id);
  }
  Breakpoint change_breakpoint(BreakpointId id, const BreakpointRequest& request) override {
    table_.change(id, request);
    return publish(id);
  }
  void remove_breakpoint(BreakpointId id) override {
    table_.remove(id);
    peers_.broadcast(encode(Kind::remove_breakpoint, id));
  }
  [[nodiscard]] std::vector<Breakpoint> breakpoints() const override { return table_.all(); }

  // These two don't wait, so that all the members work at once.
  void resume(ProcessId process) override {
    PeerRegistry::Entry& entry = peers_.entry(process);
    entry.info.stopped = false;
    entry.peer->link.send(one_way_call<&Session::resume>(entry.info.id_on_host));
  }
  void pause(ProcessId process) override {
    if (process == 0 && peers_.processes().empty())
      throw Error(ErrorCode::wrong_state, "nothing has joined yet", "Ctrl-\\ leaves.");
    PeerRegistry::Entry& entry =
        peers_.entry(process != 0 ? process : peers_.processes().begin()->first);
    entry.peer->link.send(one_way_call<&Session::pause>(entry.info.id_on_host));
  }
  void step(const FrameRef& frame, StepKind kind, int line) override {
    call<&Session::step>(frame, kind, line);
  }
  void go_back(const ReverseRequest& request) override { call<&Session::go_back>(request); }
  WriteOrigin origin(const FrameRef& frame, const std::string& expression) override {
    return call<&Session::origin>(frame, expression);
  }
  void step_into(const FrameRef& frame, const std::string& function) override {
    call<&Session::step_into>(frame, function);
  }
  void set_skipped(std::vector<std::string> patterns) override {
    skipped_ = std::move(patterns);
    peers_.call_for_new_members = one_way_call<&Session::set_skipped>(skipped_);
    peers_.broadcast(peers_.call_for_new_members);
  }
  [[nodiscard]] std::vector<std::string> skipped() const override { return skipped_; }
  void cancel() noexcept override { peers_.cancel(); }

  std::vector<ProcessInfo> processes() override {
    std::vector<ProcessInfo> list;
    for (const auto& [id, entry] : peers_.processes()) list.push_back(entry.info);
    return list;
  }
  std::vector<ThreadInfo> threads(ProcessId process) override {
    return call<&Session::threads>(process);
  }
  std::vector<Library> libraries(ProcessId process) override {
    return call<&Session::libraries>(process);
  }
  std::vector<Launch> launches(ProcessId process) override {
    return call<&Session::launches>(process);
  }
  std::vector<std::string> function_names(std::string_view prefix) override {
    return names<&Session::function_names>(prefix);
  }
  std::vector<std::string> source_files() override { return names<&Session::source_files>(); }
  std::vector<std::string> variable_names(const std::string& library,
                                          std::string_view prefix) override {
    return names<&Session::variable_names>(library, prefix);
  }

  std::vector<Frame> stack(const ThreadRef& thread) override {
    return call<&Session::stack>(thread);
  }
  std::vector<Task> tasks(const ThreadRef& thread) override {
    return call<&Session::tasks>(thread);
  }
  std::vector<std::string> exceptions(const ThreadRef& thread) override {
    return call<&Session::exceptions>(thread);
  }
  std::size_t select_exception(const ThreadRef& thread, std::size_t number) override {
    return call<&Session::select_exception>(thread, number);
  }
  std::vector<Site> find_function(ProcessId process, const std::string& name) override {
    return call<&Session::find_function>(process, name);
  }
  std::string source(const FrameRef& frame) override { return call<&Session::source>(frame); }
  std::vector<RunningKernel> kernels(ProcessId process) override {
    return call<&Session::kernels>(process);
  }
  ThreadRef focus(const ThreadRef& from, Coordinates block, Coordinates thread) override {
    ThreadRef focused = call<&Session::focus>(from, block, thread);
    focused.process = from.process;
    return focused;
  }
  std::vector<Variable> locals(const FrameRef& frame) override {
    return call<&Session::locals>(frame);
  }
  std::vector<Variable> globals(const FrameRef& frame) override {
    return call<&Session::globals>(frame);
  }
  std::vector<Variable> registers(const FrameRef& frame) override {
    return call<&Session::registers>(frame);
  }
  // The prompt opens a value straight after getting it, so the handle is the last member's.
  std::vector<Variable> children(std::uint64_t handle, std::size_t start,
                                 std::size_t count) override {
    if (!last_asked_) throw Error(ErrorCode::wrong_state, "no value has been looked at");
    return ask<&Session::children>(last_asked_, handle, start, count);
  }
  Value evaluate(const FrameRef& frame, const std::string& expression, bool may_run_code) override {
    return call<&Session::evaluate, true>(frame, expression, may_run_code);
  }
  Value assign(const FrameRef& frame, const std::string& target,
               const std::string& expression) override {
    return call<&Session::assign, true>(frame, target, expression);
  }
  std::vector<Instruction> disassemble(ProcessId process, Address address, int offset,
                                       int count) override {
    return call<&Session::disassemble>(process, address, offset, count);
  }
  std::string read_memory(ProcessId process, Address address, std::size_t size) override {
    return call<&Session::read_memory>(process, address, size);
  }
  void write_memory(ProcessId process, Address address, std::string_view bytes) override {
    call<&Session::write_memory>(process, address, bytes);
  }
  void save_core(ProcessId process, const std::string& path) override {
    call<&Session::save_core, true>(process, path);
  }
  std::string gdb_command(const FrameRef& frame, const std::string& command) override {
    return call<&Session::gdb_command, true>(frame, command);
  }

 private:
  // Finds the member that has the process, and puts that member's id for it in its place.
  template <class Subject>
  PeerRegistry::PeerPtr route(Subject& subject) {
    const PeerRegistry::Entry& entry = peers_.entry(process_in(subject));
    process_in(subject) = entry.info.id_on_host;
    return last_asked_ = entry.peer;
  }

  template <auto function, bool may_take_long = false, class... Arguments>
  typename RemoteCall<function>::Result ask(const PeerRegistry::PeerPtr& peer,
                                            const Arguments&... arguments) {
    using Result = typename RemoteCall<function>::Result;
    const std::string result =
        peers_.ask(peer, Kind::call, RemoteCall<function>::request(arguments...), may_take_long);
    if constexpr (!std::is_void_v<Result>) return Reader(result).read<Result>();
  }

  template <auto function, bool may_take_long = false, class Subject, class... Rest>
  typename RemoteCall<function>::Result call(Subject subject, const Rest&... rest) {
    const PeerRegistry::PeerPtr peer = route(subject);
    return ask<function, may_take_long>(peer, subject, rest...);
  }

  // For completion, from the member that the user looked at last.
  template <auto function, class... Arguments>
  std::vector<std::string> names(const Arguments&... arguments) {
    return last_asked_ ? ask<function>(last_asked_, arguments...) : std::vector<std::string>();
  }

  Breakpoint publish(BreakpointId id) {
    Breakpoint breakpoint = table_.get(id);
    peers_.broadcast(
        encode(Kind::set_breakpoint, Serial{0}, id, breakpoint.request, std::optional<FrameRef>()));
    return breakpoint;
  }

  void watch_launcher() {
    if (const std::optional<ExitStatus> status = poll_child(launcher_)) {
      finish({launcher_, status->code, status->signal});
    } else {
      launcher_timer_ = loop_.after(50ms, [this] { watch_launcher(); });
    }
  }

  void finish(Exit exit) {
    if (std::exchange(finished_, true)) return;
    if (peers_.quitting) exit = {exit.process, 128 + SIGKILL, SIGKILL};
    peers_.notify([exit](Listener& listener) { listener.on_exit(exit); });
  }

  EventLoop& loop_;
  BreakpointTable table_;
  PeerRegistry peers_;
  PeerRegistry::PeerPtr last_asked_;
  std::vector<std::string> skipped_;
  ProcessId launcher_ = 0;
  EventLoop::Subscription launcher_timer_;
  EventLoop::Subscription quit_timer_;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<Session> make_remote_session(EventLoop& loop, Listener& listener,
                                             const std::string& address,
                                             std::optional<std::chrono::milliseconds> hang_limit) {
  return std::make_unique<RemoteSession>(loop, listener, address, hang_limit);
}

}  // namespace sonde::join
