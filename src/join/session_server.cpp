#include "join/session_server.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <tuple>

#include "base/tcp.h"
#include "hangs/hang_watch.h"
#include "join/link.h"
#include "join/protocol.h"
#include "join/secret.h"
#include "supervisor/supervisor.h"
#include "target/lineage.h"

namespace sonde::join {
namespace {

using namespace std::chrono_literals;

constexpr auto connect_timeout = 30s;
constexpr auto time_between_lists = 100ms;

Descriptor connect_to_front_end(const std::string& address) {
  Descriptor socket = tcp::connect(address, connect_timeout);
  if (socket) return tcp::with_keepalive(std::move(socket));
  throw Error(ErrorCode::system, system_error("no front end answers at " + address).cause(),
              "Start one there with `sonde --listen HOST:PORT`. With a port alone, it listens "
              "only on its own host.");
}

class SessionServer : private Listener {
 public:
  explicit SessionServer(std::string address)
      : address_(std::move(address)),
        credentials_(read_secret(), Credentials::Side::member),
        link_(connect_to_front_end(address_), credentials_) {}

  int run(const Program& command) {
    const std::string welcome = greet();
    Reader reader(welcome);
    if (reader.read<Kind>() != Kind::welcome) {
      throw Error(ErrorCode::usage, fmt::format("the front end at {} refused: {}", address_,
                                                reader.read<std::string>()));
    }
    auto program = reader.read<Program>();
    std::tie(program.path, program.arguments, program.environment, program.folder) =
        std::tie(command.path, command.arguments, command.environment, command.folder);
    // The launcher takes the process that it started for the rank.
    supervisor::start({.command = command.arguments});
    session_ = Session::create(loop_, *this);
    for (const Breakpoint& each : reader.read<std::vector<Breakpoint>>())
      set_breakpoint(each.id, each.request, std::nullopt);
    const ProcessId root = session_->launch(program);
    supervisor::note_program(root);
    if (const auto limit = reader.read<std::optional<std::chrono::milliseconds>>()) {
      hang_watch_.emplace(
          loop_, [this] { return session_->processes(); }, *limit,
          [this](const std::optional<Stall>& stall) { send(Kind::stall, stall); });
      hang_watch_->sample_traced = std::bind_front(&Session::sample, session_.get());
    }
    const std::optional<int> rank = rank_mark_of(getpid()).rank;
    launched_ = {.id = root, .command = command.path, .rank = rank, .is_rank = rank.has_value()};
    const supervisor::JobEvents events(
        loop_, [] {},
        [this] {
          session_->detach();
          status_ = 0;
        });
    input_ = loop_.on_readable(link_.socket().get(), [this] { take_messages(); });
    take_messages();
    keep_listing();
    loop_.run_until([this] { return status_.has_value(); });
    return status_.value_or(0);
  }

 private:
  std::string greet() {
    const auto timeout = static_cast<int>(std::chrono::milliseconds(connect_timeout).count());
    bool said_hello = false;
    do {
      if (std::optional<std::string> message = link_.receive()) return std::move(*message);
      if (link_.state() == Link::State::open && !std::exchange(said_hello, true))
        send(Kind::hello, version(), tcp::host_name());
    } while (!link_.is_over() && wait_readable(link_.socket().get(), timeout));
    if (link_.state() == Link::State::refused) {
      throw Error(ErrorCode::usage,
                  fmt::format("what listens at {} is no front end with this secret", address_),
                  fmt::format("Check the address, and that {} is the same as on that host.",
                              secret_path()));
    }
    throw Error(ErrorCode::system, fmt::format("the front end at {} did not answer", address_),
                "Check that it is a `sonde --listen`, and is still running.");
  }

  template <class... Values>
  void send(Kind kind, const Values&... values) {
    link_.send(encode(kind, values...));
  }

  void take_messages() {
    while (const std::optional<std::string> message = link_.receive()) {
      supervisor::wait_while_suspended();
      handle_message(Reader(*message));
    }
    if (!link_.is_over()) return;
    supervisor::wait_while_suspended();
    input_.reset();
    list_timer_.reset();
    hang_watch_.reset();
    session_->detach();
  }

  void handle_message(Reader reader) {
    Serial serial = 0;
    try {
      const auto kind = reader.read<Kind>();
      if (kind == Kind::remove_breakpoint) {
        if (auto own = own_ids_.extract(reader.read<BreakpointId>()))
          session_->remove_breakpoint(own.mapped());
        return;
      }
      serial = reader.read<Serial>();
      std::string result;
      if (kind == Kind::call) {
        result = serve_call(*session_, reader);
      } else {
        const auto id = reader.read<BreakpointId>();
        const auto request = reader.read<BreakpointRequest>();
        set_breakpoint(id, request, reader.read<std::optional<FrameRef>>());
      }
      if (serial != 0) link_.send(encode(Kind::answer, serial) + result);
    } catch (const Error& error) {
      if (serial != 0) {
        send(Kind::failure, serial, error.code(), error.cause(), error.remedy());
      } else if (error.code() != ErrorCode::program_gone) {
        on_error(error.what());
      }
    }
  }

  void set_breakpoint(BreakpointId id, const BreakpointRequest& request,
                      const std::optional<FrameRef>& frame) {
    if (const auto own = own_ids_.find(id); own != own_ids_.end()) {
      session_->change_breakpoint(own->second, request);
    } else if (frame || request.location.kind != Location::Kind::watch) {
      const Breakpoint added = session_->add_breakpoint(request, frame);
      own_ids_[id] = added.id;
      front_ids_[added.id] = id;
      on_breakpoint_changed(added);
    }
  }

  void send_list_if_changed() {
    std::vector<ProcessInfo> processes = session_->processes();
    // The session lists a program only once its agent has spoken, and a short one may end first.
    if (processes.empty() && !status_) processes = {launched_};
    std::string list = encode(Kind::processes, processes);
    if (list != last_list_) link_.send(list);
    last_list_ = std::move(list);
  }

  // An exec changes the list, and the session has no event for that.
  void keep_listing() {
    if (link_.is_over()) return;
    send_list_if_changed();
    list_timer_ = loop_.after(time_between_lists, [this] { keep_listing(); });
  }

  void on_stop(const Stop& stop) override {
    last_list_.clear();
    send_list_if_changed();
    Stop told = stop;
    for (BreakpointId& id : told.breakpoints) id = front_ids_[id];
    send(Kind::stop, told);
  }
  void on_exit(const Exit& exit) override {
    supervisor::note_exit(exit.code, exit.signal);
    send(Kind::ended, exit);
    status_ = exit.code;
  }
  void on_breakpoint_changed(const Breakpoint& breakpoint) override {
    Breakpoint told = breakpoint;
    told.id = front_ids_[told.id];
    send(Kind::bound, told);
  }
  void on_breakpoint_removed(BreakpointId id) override {
    own_ids_.erase(front_ids_[id]);
    send(Kind::removed, front_ids_[id]);
  }
  void on_log(BreakpointId id, const std::string& message) override {
    send(Kind::log, front_ids_[id], message);
  }
  void on_notice(const std::string& message) override { send(Kind::notice, message); }
  void on_warning(const Warning& warning) override { send(Kind::warning, warning); }
  void on_error(const std::string& message) override { send(Kind::error, message); }
  void on_failure(const std::string& message, int code) override {
    on_error(message);
    send(Kind::ended, Exit{.code = code});
    status_ = code;
  }
  void on_process(ProcessId /*id*/, bool /*alive*/) override { send_list_if_changed(); }

  std::string address_;
  Credentials credentials_;
  Link link_;
  EventLoop loop_;
  std::unique_ptr<Session> session_;
  std::optional<HangWatch> hang_watch_;
  EventLoop::Subscription input_;
  EventLoop::Subscription list_timer_;
  ProcessInfo launched_;
  std::string last_list_;
  std::map<BreakpointId, BreakpointId> own_ids_;
  std::map<BreakpointId, BreakpointId> front_ids_;
  std::optional<int> status_;
};

}  // namespace

int serve_session(const std::string& address, const Program& program) {
  signal(SIGPIPE, SIG_IGN);
  return SessionServer(address).run(program);
}

}  // namespace sonde::join
