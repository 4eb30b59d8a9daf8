#include "join/tcp.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <memory>
#include <thread>

#include "base/error.h"
#include "base/text.h"

namespace sonde::join {
namespace {

using namespace std::chrono_literals;
using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses resolve(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  const std::string port = address.substr(colon + 1);
  std::string host = colon == std::string::npos ? "" : address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (const auto number = parse_integer(port); !number || *number < 0 || *number > UINT16_MAX) {
    throw Error(ErrorCode::usage, fmt::format("'{}' is not an address", address),
                "Write PORT or HOST:PORT, such as login1:4711.");
  }
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int status =
      getaddrinfo(host.empty() ? "127.0.0.1" : host.c_str(), port.c_str(), &hints, &found);
  if (status != 0) {
    throw Error(ErrorCode::usage,
                fmt::format("cannot find the host {}: {}", host, gai_strerror(status)),
                "Check its name, or give its IP address.");
  }
  return {found, freeaddrinfo};
}

Descriptor socket_for(const addrinfo& address) {
  return Descriptor(socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

void set_option(const Descriptor& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

// A host that has gone silent is given up after half a minute.
Descriptor tuned(Descriptor socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 30'000);
  return socket;
}

// Sets errno if it fails.
bool connect_within(const Descriptor& socket, const addrinfo& address, int milliseconds) {
  if (connect(socket.get(), address.ai_addr, address.ai_addrlen) == 0) return true;
  if (errno != EINPROGRESS) return false;
  pollfd writable{socket.get(), POLLOUT, 0};
  int failure = ETIMEDOUT;
  socklen_t size = sizeof failure;
  if (poll(&writable, 1, milliseconds) == 1)
    getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &failure, &size);
  errno = failure;
  return failure == 0;
}

std::string address_by(int (*ask)(int, sockaddr*, socklen_t*), const Descriptor& socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (ask(socket.get(), address, &size) != 0 ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return "an unknown address";
  }
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                       : fmt::format("{}:{}", host.data(), port.data());
}

}  // namespace

Descriptor listen_at(const std::string& address) {
  const Addresses found = resolve(address);
  for (const addrinfo* each = found.get(); each != nullptr; each = each->ai_next) {
    Descriptor socket = socket_for(*each);
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    if (bind(socket.get(), each->ai_addr, each->ai_addrlen) == 0 &&
        listen(socket.get(), SOMAXCONN) == 0) {
      return socket;
    }
  }
  throw Error(ErrorCode::system, system_error("cannot listen at " + address).cause(),
              "Give one of this host's own addresses, and a port that is free.");
}

Descriptor accept_from(const Descriptor& listener) {
  Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!socket && (errno == EMFILE || errno == ENFILE)) {
    throw Error(ErrorCode::system, "no more ranks can join: Sonde is out of descriptors",
                "Raise the hard limit that `ulimit -Hn` shows.");
  }
  return socket ? tuned(std::move(socket)) : Descriptor();
}

Descriptor connect_to(const std::string& address, std::chrono::seconds patience) {
  constexpr int milliseconds_for_each = 5000;
  const Addresses found = resolve(address);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (;;) {
    for (const addrinfo* each = found.get(); each != nullptr; each = each->ai_next) {
      Descriptor socket = socket_for(*each);
      if (connect_within(socket, *each, milliseconds_for_each)) return tuned(std::move(socket));
    }
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(ErrorCode::system, system_error("no front end answers at " + address).cause(),
                  "Start one there with `sonde --listen HOST:PORT`. With a port alone, it listens "
                  "only on its own host.");
    }
    std::this_thread::sleep_for(200ms);
  }
}

std::string own_address(const Descriptor& socket) {
  return address_by(getsockname, socket);
}

std::string peer_address(const Descriptor& socket) {
  return address_by(getpeername, socket);
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

}  // namespace sonde::join
