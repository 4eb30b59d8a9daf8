#include "frontends/dap/terminal.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "supervisor/terminal_relay.h"

namespace sonde::dap {
namespace {

constexpr std::array forwarded_signals = {SIGINT, SIGQUIT, SIGWINCH};

void write_byte(int fd, int value) {
  write_all(fd, std::string(1, static_cast<char>(value)));
}

std::optional<int> read_byte(int fd) {
  unsigned char byte = 0;
  return read(fd, &byte, 1) == 1 ? std::optional<int>(byte) : std::nullopt;
}

// Until the adapter gives the exit status. If it goes without that, a detached program may still
// need the terminal.
int serve_relay(supervisor::TerminalRelay& terminal, int link, int signals) {
  while (terminal.is_open()) {
    const std::array<pollfd, 2> own = terminal.sources();
    std::array<pollfd, 4> sources = {{own[0], own[1], {link, POLLIN, 0}, {signals, POLLIN, 0}}};
    poll(sources.data(), sources.size(), -1);
    terminal.serve({sources[0], sources[1]});
    signalfd_siginfo signal{};
    if (sources[3].revents != 0 && read(signals, &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGWINCH) terminal.copy_size();
      if (signal.ssi_signo != SIGWINCH) write_byte(link, static_cast<int>(signal.ssi_signo));
    }
    if (sources[2].revents == 0) continue;
    if (const std::optional<int> code = read_byte(link)) return *code;
    link = -1;
  }
  return link >= 0 && wait_readable(link, 0) ? read_byte(link).value_or(0) : 0;
}

int relay_terminal(int link) {
  sigset_t forwarded;
  sigemptyset(&forwarded);
  for (const int number : forwarded_signals) sigaddset(&forwarded, number);
  sigprocmask(SIG_BLOCK, &forwarded, nullptr);
  const Descriptor signals(signalfd(-1, &forwarded, SFD_CLOEXEC));
  supervisor::TerminalRelay terminal;
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (int stream = 0; stream < 3; ++stream) {
    if (terminal.stands_for(stream)) dup2(terminal.inner().get(), stream);
  }
  terminal.take();
  send_streams(link);
  terminal.inner().close();
  for (int stream = 0; stream < 3; ++stream) dup2(nothing.get(), stream);
  const int code = serve_relay(terminal, link, signals.get());
  terminal.drain();
  terminal.give_back();
  // Children that outlive the program keep their output.
  if (terminal.is_open() && fork() == 0) {
    std::signal(SIGTTOU, SIG_IGN);
    serve_relay(terminal, -1, -1);
    _exit(0);
  }
  return code;
}

}  // namespace

BorrowedTerminal::BorrowedTerminal(EventLoop& loop, Events events)
    : loop_(loop), events_(std::move(events)) {
  const TemporarySocket& socket = socket_.emplace();
  command_ = {real_path("/proc/self/exe"), "dap", "--terminal", socket.path()};
  reading_ = loop_.on_readable(socket.get(), [this] { accept(); });
}

BorrowedTerminal::~BorrowedTerminal() {
  stop_listening();
}

void BorrowedTerminal::stop_listening() {
  reading_.reset();
  socket_.reset();
}

void BorrowedTerminal::accept() {
  if (socket_) link_ = accept_connection(socket_->get());
  if (!link_) return;
  stop_listening();
  reading_ = loop_.on_readable(link_.get(), [this] { read_link(); });
}

void BorrowedTerminal::read_link() {
  if (!streams_) {
    streams_ = receive_streams(link_.get());
    if (streams_) return events_.on_ready();
  } else if (const auto signal = read_byte(link_.get())) {
    return events_.on_signal(*signal);
  }
  reading_.reset();
  streams_.reset();
  events_.on_signal(SIGHUP);
}

std::array<int, 3> BorrowedTerminal::streams() const {
  if (!streams_) throw Error(ErrorCode::wrong_state, "the program's terminal was closed");
  return {(*streams_)[0].get(), (*streams_)[1].get(), (*streams_)[2].get()};
}

std::vector<std::string> BorrowedTerminal::environment() const {
  const auto block = read_file("/proc/" + std::to_string(peer_of(link_.get())) + "/environ");
  if (!block) return current_environment();
  std::vector<std::string> entries;
  for (const std::string_view entry : split(*block, '\0')) {
    if (!entry.empty()) entries.emplace_back(entry);
  }
  return entries;
}

void BorrowedTerminal::give_back(int exit_code) {
  if (link_) write_byte(link_.get(), exit_code);
}

int lend_terminal(const std::string& socket) {
  const Descriptor link = connect_to(socket);
  if (!link) {
    throw Error(ErrorCode::usage, "the debug session that asked for this terminal is not here",
                "If it runs on another machine, set \"console\" to \"internalConsole\".");
  }
  if (supervisor::TerminalRelay::is_possible()) return relay_terminal(link.get());
  EventLoop loop;
  std::vector<EventLoop::Subscription> subscriptions;
  subscriptions.reserve(forwarded_signals.size() + 1);
  for (const int number : forwarded_signals) {
    subscriptions.push_back(
        loop.on_signal(number, [&, number] { write_byte(link.get(), number); }));
  }
  // The shell would take the terminal back while the program still reads from it.
  std::signal(SIGTSTP, SIG_IGN);
  termios modes{};
  const bool is_terminal = tcgetattr(STDIN_FILENO, &modes) == 0;
  send_streams(link.get());
  std::optional<int> code;
  subscriptions.push_back(
      loop.on_readable(link.get(), [&] { code = read_byte(link.get()).value_or(0); }));
  loop.run_until([&] { return code.has_value(); });
  // A program that was killed may have left echo off.
  if (is_terminal) tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  return code.value_or(0);
}

}  // namespace sonde::dap
