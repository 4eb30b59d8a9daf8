#include "base/tcp.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/tcp.h>

#include <asio/connect.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/host_name.hpp>
#include <asio/ip/tcp.hpp>
#include <sstream>
#include <thread>

#include "base/asio_descriptor.h"
#include "base/error.h"
#include "base/text.h"

namespace sonde::tcp {
namespace {

using Tcp = asio::ip::tcp;
using namespace std::chrono_literals;

Tcp::resolver::results_type resolve(asio::io_context& context, const std::string& address) {
  const std::size_t colon = address.rfind(':');
  const std::string port = address.substr(colon + 1);
  std::string host = colon == std::string::npos ? "" : address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (const auto number = parse_integer(port); !number || *number < 0 || *number > UINT16_MAX) {
    throw Error(ErrorCode::usage, fmt::format("'{}' is not an address", address),
                "Write PORT or HOST:PORT, such as login1:4711.");
  }
  asio::error_code failure;
  auto found = Tcp::resolver(context).resolve(host.empty() ? "127.0.0.1" : host, port,
                                              Tcp::resolver::numeric_service, failure);
  if (!failure) return found;
  throw Error(ErrorCode::usage, fmt::format("cannot find the host {}: {}", host, failure.message()),
              "Check its name, or give its IP address.");
}

Tcp::endpoint endpoint_by(int (*ask)(int, sockaddr*, socklen_t*), const Descriptor& socket) {
  Tcp::endpoint endpoint;
  auto size = static_cast<socklen_t>(endpoint.capacity());
  ask(socket.get(), endpoint.data(), &size);
  return endpoint;
}

}  // namespace

Descriptor listen(const std::string& address, const std::string& remedy) {
  asio::io_context context;
  std::string failure;
  for (const auto& each : resolve(context, address)) {
    try {
      Tcp::acceptor acceptor(context, each.endpoint());
      acceptor.set_option(Tcp::no_delay(true));  // connections inherit it
      acceptor.native_non_blocking(true);
      return take_descriptor(acceptor);
    } catch (const asio::system_error& error) {
      failure = error.code().message();
    }
  }
  throw Error(ErrorCode::usage, fmt::format("cannot listen at {}: {}", address, failure), remedy);
}

Descriptor connect(const std::string& address, std::chrono::seconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  asio::io_context resolving;
  const auto endpoints = resolve(resolving, address);
  for (;;) {
    asio::error_code failure;
    for (const auto& each : endpoints) {
      asio::io_context context;
      Tcp::socket socket(context);
      failure = asio::error::timed_out;
      socket.async_connect(each.endpoint(), [&](asio::error_code result) { failure = result; });
      context.run_for(5s);
      if (!failure) return take_descriptor(socket);
    }
    errno = failure.value();
    if (std::chrono::steady_clock::now() > deadline) return {};
    std::this_thread::sleep_for(200ms);
  }
}

Descriptor with_keepalive(Descriptor socket) {
  const auto set = [&](int level, int name, int value) {
    setsockopt(socket.get(), level, name, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 30'000);
  fcntl(socket.get(), F_SETFL, O_NONBLOCK);
  return socket;
}

std::string local_address(const Descriptor& socket) {
  return (std::ostringstream() << endpoint_by(getsockname, socket)).str();
}

std::string peer_host(const Descriptor& socket) {
  return endpoint_by(getpeername, socket).address().to_string();
}

std::string host_name() {
  return asio::ip::host_name();
}

}  // namespace sonde::tcp
