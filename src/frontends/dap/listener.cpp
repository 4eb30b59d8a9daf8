#include "frontends/dap/listener.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/environment.h"
#include "base/error.h"
#include "base/sockets.h"
#include "base/tcp.h"
#include "base/text.h"
#include "frontends/dap/adapter.h"

namespace sonde::dap {
namespace {

constexpr const char* token_variable = "SONDE_TOKEN";
constexpr std::size_t shortest_token = 16;
constexpr int most_editors = 64;

// None for a path.
std::optional<int> port_in(std::string_view address) {
  const std::size_t colon = address.rfind(':');
  const bool has_host = colon != std::string_view::npos;
  const auto port = parse_integer(has_host ? address.substr(colon + 1) : address);
  if (!port || contains(address, "/")) return std::nullopt;
  const std::string_view host = has_host ? address.substr(0, colon) : "";
  if (!host.empty() && host != "localhost" && host != "127.0.0.1") {
    throw Error(ErrorCode::usage, fmt::format("Sonde listens only on 127.0.0.1, not on {}", host),
                "Reach it from another machine through `ssh -L`.");
  }
  if (*port < 0 || *port > UINT16_MAX) {
    throw Error(ErrorCode::usage, fmt::format("there is no port {}", *port));
  }
  return static_cast<int>(*port);
}

std::string make_token() {
  std::array<std::uint64_t, 2> random{};
  if (getrandom(random.data(), sizeof random, 0) != sizeof random) {
    throw system_error("cannot make a token");
  }
  return fmt::format("{:016x}{:016x}", random[0], random[1]);
}

// The debugged programs must not inherit it.
std::string take_given_token() {
  std::string token = environment_variable(token_variable);
  unsetenv(token_variable);
  if (!token.empty() && token.size() < shortest_token) {
    throw Error(ErrorCode::usage, fmt::format("{} is too short", token_variable),
                fmt::format("Use {} characters or more, or unset it.", shortest_token));
  }
  return token;
}

[[noreturn]] void serve_and_exit(int link, const std::string& token) {
  try {
    serve({link, link, true, token});
  } catch (const std::exception& failure) {
    write_all(STDERR_FILENO, fmt::format("sonde: {}\n", failure.what()));
  }
  // The socket's file belongs to the listener.
  _exit(0);
}

void accept_editors(int listener, const std::string& token, const std::string& greeting) {
  sigset_t watched;
  sigset_t before;
  sigemptyset(&watched);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&watched, number);
  sigprocmask(SIG_BLOCK, &watched, &before);
  Descriptor signals(signalfd(-1, &watched, SFD_CLOEXEC));
  write_all(STDOUT_FILENO, greeting);
  std::array<pollfd, 2> sources = {{{signals.get(), POLLIN, 0}, {listener, POLLIN, 0}}};
  int editors = 0;
  for (;;) {
    while (waitpid(-1, nullptr, WNOHANG) > 0) --editors;
    if (poll(sources.data(), editors < most_editors ? 2 : 1, -1) <= 0) continue;
    if (sources[0].revents != 0) {
      signalfd_siginfo signal{};
      if (read(signals.get(), &signal, sizeof signal) < 0 || signal.ssi_signo != SIGCHLD) return;
    } else if (const Descriptor link = accept_connection(listener)) {
      const ProcessId child = fork();
      if (child > 0) ++editors;
      if (child != 0) continue;
      close(listener);
      signals.close();
      sigprocmask(SIG_SETMASK, &before, nullptr);
      serve_and_exit(link.get(), token);
    }
  }
}

}  // namespace

void listen_for_editors(const std::string& address) {
  std::string token = take_given_token();
  const std::optional<int> port = port_in(address);
  if (!port) {
    const PrivateSocket socket(address);
    return accept_editors(socket.get(), "", fmt::format("Listening on {}\n", address));
  }
  const Descriptor listener =
      tcp::listen(std::to_string(*port), "Choose another port, or 0 for any free one.");
  const bool given = !token.empty();
  if (!given) token = make_token();
  accept_editors(listener.get(), token,
                 fmt::format("Listening on {} with the token {}\n", tcp::local_address(listener),
                             given ? fmt::format("in {}", token_variable) : token));
}

}  // namespace sonde::dap
