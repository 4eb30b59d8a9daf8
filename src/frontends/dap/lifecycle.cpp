#include "frontends/dap/lifecycle.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "base/environment.h"
#include "base/error.h"
#include "frontends/commands/launch.h"

namespace sonde::dap {
namespace {

constexpr std::chrono::seconds terminal_timeout(30);
constexpr const char* use_debug_console = R"(Set "console" to "internalConsole" to do without.)";

}  // namespace

Lifecycle::Lifecycle(EventLoop& loop, Inbox& inbox, Outbox& outbox, const Client& client,
                     DebugSession& debug_session)
    : loop_(loop), inbox_(inbox), outbox_(outbox), client_(client), debug_session_(debug_session) {}

Lifecycle::~Lifecycle() {
  debug_session_.close_quietly();
}

void Lifecycle::open_session() {
  inbox_.set_kill_hook({});
  debug_session_.sources().configure(entry_, remote_);
  const auto make_session = [this](EventLoop& loop, Listener& listener) {
    const std::optional<CoreFiles>& core = entry_.core;
    return core ? Session::open_core(loop, listener, {core->path, core->sysroot}, core->gpu_core)
                : Session::create(loop, listener);
  };
  debug_session_.open({.make_session = make_session,
                       .flush_output = [this] { flush_output(); },
                       .before_stop = [this](const Stop& stop) { return take_first_stop(stop); },
                       .on_end = [this](int code) { end(code); }});
  process_ = 0;
  set_up_ = detached_ = false;
}

void Lifecycle::prepare(LaunchEntry entry, bool remote, const RequestHeader& header) {
  entry_ = std::move(entry);
  remote_ = remote;
  open_session();
  if (!entry_.notice.empty()) outbox_.say(entry_.notice);
  for (const std::string& text : entry_.request.breakpoints) {
    debug_session_.session().add_breakpoint(commands::parse_breakpoint(text), std::nullopt);
  }
  if (entry_.break_on_launch) {
    debug_session_.session().add_breakpoint({{Location::Kind::kernel_launch}}, std::nullopt);
  }
  unanswered_ = header;
  state_ = State::configuring;
  outbox_.event("initialized");
}

void Lifecycle::restart(std::optional<LaunchEntry> entry, std::optional<RequestHeader> header) {
  if (state_ == State::running) {
    for (const ProcessInfo& process : debug_session_.session().processes()) {
      if (debug_session_.children().owner_of(process.id) != 0) continue;
      outbox_.event("continued", {{"threadId", process.id}, {"allThreadsContinued", true}});
      replaced_.push_back(process.id);
    }
    // The end of its session would leave it running.
    if (detached_ && launches()) debug_session_.session().terminate();
  }
  if (entry) {
    if (entry->notice != entry_.notice && !entry->notice.empty()) outbox_.say(entry->notice);
    entry_ = std::move(*entry);
  }
  unanswered_ = std::move(header);
  try {
    open_session();
  } catch (const Error& error) {
    return fail(error.what());
  }
  start();
}

bool Lifecycle::wants_terminal() const {
  using enum LaunchEntry::Console;
  if (!launches() || !client_.runs_in_terminal) return false;
  return entry_.console == unspecified ? !remote_ : entry_.console != debug_console;
}

void Lifecycle::start() {
  state_ = State::starting;
  if (!wants_terminal()) terminal_.reset();
  if (!wants_terminal() || (terminal_ && terminal_->ready())) return begin();
  try {
    ask_for_terminal();
  } catch (const Error& error) {
    fail(error.what());
  }
}

void Lifecycle::ask_for_terminal() {
  terminal_ = std::make_unique<BorrowedTerminal>(
      loop_,
      BorrowedTerminal::Events{[this] { begin(); }, [this](int number) { pass_on(number); }});
  const bool external = entry_.console == LaunchEntry::Console::external_terminal;
  // A shell that can't enter the folder would hide the real error.
  const std::string& folder = entry_.request.folder;
  terminal_request_ =
      outbox_.request("runInTerminal", {{"kind", external ? "external" : "integrated"},
                                        {"title", "Sonde"},
                                        {"cwd", access(folder.c_str(), X_OK) == 0 ? folder : "/"},
                                        {"args", terminal_->command()}});
  terminal_deadline_ = loop_.after(terminal_timeout, [this] {
    fail(fmt::format("The editor's terminal did not answer within {} seconds. {}",
                     terminal_timeout.count(), use_debug_console));
  });
}

void Lifecycle::on_response(const Message& response) {
  const Json& content = response.content;
  const bool awaited = content.value("request_seq", Json()) == terminal_request_;
  if (state_ != State::starting || !awaited || content.value("success", Json()) == true) return;
  fail(fmt::format("The editor could not open a terminal: {}. {}",
                   content.value("message", Json("no reason given")).dump(), use_debug_console));
}

void Lifecycle::begin() {
  if (state_ != State::starting) return;
  terminal_deadline_.reset();
  const bool attach = !launches();
  try {
    debug_session_.session().configure_attach(commands::debug_options_for(entry_.request));
    process_ = attach ? debug_session_.session().attach(entry_.attach_to) : launch();
    detached_ = entry_.no_debug && !attach;
    if (detached_) debug_session_.session().detach();
  } catch (const Error& error) {
    return fail(error.what());
  }
  state_ = State::running;
  if (!attach) inbox_.set_kill_hook([group = process_] { kill(-group, SIGKILL); });
  if (unanswered_) outbox_.respond(*unanswered_);
  unanswered_.reset();
  const auto processes = debug_session_.session().processes();
  outbox_.event("process", {{"name", processes.empty() ? "" : processes.front().command},
                            {"systemProcessId", process_},
                            {"isLocalProcess", !remote_},
                            {"startMethod", attach ? "attach" : "launch"}});
  // Sent straight after `continued`, this would make VS Code drop that event and stay "Paused".
  for (const ProcessId old : std::exchange(replaced_, {})) {
    if (old != process_) outbox_.event("thread", {{"reason", "exited"}, {"threadId", old}});
  }
  outbox_.event("thread", {{"reason", "started"}, {"threadId", process_}});
}

ProcessId Lifecycle::launch() {
  Request request = entry_.request;
  if (!terminal_) {
    if (!relay_) relay_ = std::make_unique<OutputRelay>(outbox_);
    // On a pipe, what the program printed before a stop would not show yet.
    request.environment.insert(request.environment.begin(), {"PYTHONUNBUFFERED", "1"});
  }
  Program program =
      commands::program_for(request, terminal_ ? terminal_->environment() : current_environment());
  program.streams = terminal_ ? terminal_->streams() : relay_->streams();
  const std::vector<Descriptor> files = redirect(request.redirections, program.streams);
  program.own_session = true;
  program.stop_on_entry &= !entry_.no_debug;
  return debug_session_.session().launch(program);
}

// Attaching stops the program, but an editor's user expects it to run on to a breakpoint.
bool Lifecycle::take_first_stop(const Stop& stop) {
  if (std::exchange(set_up_, true)) return false;
  run_setup_commands(stop);
  const bool resumes =
      entry_.attach_to != 0 && stop.reason == StopReason::pause && !entry_.request.stop_on_entry;
  if (resumes) debug_session_.session().resume(process_);
  return resumes;
}

void Lifecycle::run_setup_commands(const Stop& stop) {
  for (const SetupCommand& command : entry_.setup_commands) {
    try {
      const std::string text = debug_session_.session().gdb_command(stop.frame, command.text);
      if (!text.empty()) outbox_.say(text);
    } catch (const Error& error) {
      if (command.may_fail) continue;
      outbox_.say(fmt::format("The setup command `{}` failed: {}", command.text, error.what()),
                  "stderr");
    }
  }
}

// The program is in another session, so signals to the terminal's helper do not reach it.
void Lifecycle::pass_on(int signal) {
  if (state_ == State::running) kill(-process_, signal);
  // A stopped program would get the signal only when it ran on.
  if (signal == SIGHUP && debug_session_.stops().current() != nullptr) return let_go(false);
  if (state_ == State::starting && signal == SIGHUP) fail("The program's terminal was closed.");
}

void Lifecycle::fail(const std::string& why) {
  if (unanswered_) outbox_.refuse(*unanswered_, why);
  // Editors show why a launch failed, but not a restart.
  if (!unanswered_ || unanswered_->command == "restart") outbox_.say(why, "important");
  unanswered_.reset();
  end(std::nullopt);
}

void Lifecycle::end(std::optional<int> code) {
  if (std::exchange(state_, State::ended) == State::ended) return;
  inbox_.set_kill_hook({});
  debug_session_.forget_stops();
  debug_session_.children().end_all();
  terminal_deadline_.reset();
  if (terminal_) terminal_->give_back(code.value_or(0));
  // It may be the terminal's own task that runs.
  loop_.post([spent = std::shared_ptr<BorrowedTerminal>(std::move(terminal_))] {});
  if (code) outbox_.event("exited", {{"exitCode", *code}});
  outbox_.event("terminated");
}

void Lifecycle::flush_output() {
  if (relay_) relay_->flush();
}

void Lifecycle::terminate() {
  if (state_ == State::running) {
    debug_session_.terminate();
  } else if (state_ != State::idle && state_ != State::ended) {
    fail("cancelled");
  }
}

void Lifecycle::let_go(std::optional<bool> end_program) {
  const bool attached = entry_.attach_to != 0;
  if (state_ != State::running || end_program.value_or(!attached)) return terminate();
  if (!detached_) debug_session_.session().detach();
  note_detached();
}

void Lifecycle::note_detached() {
  detached_ = true;
  inbox_.set_kill_hook({});
  if (relay_) relay_->outlive_adapter();
  debug_session_.forget_stops();
  // A launched program's output still passes through here, so the adapter stays until it ends.
  debug_session_.children().end_all();
  if (!launches()) return end(std::nullopt);
  outbox_.event("continued", {{"threadId", process_}, {"allThreadsContinued", true}});
}

void Lifecycle::disconnect(std::optional<bool> end_program) {
  if (!std::exchange(editor_left_, true)) let_go(end_program);
}

}  // namespace sonde::dap
