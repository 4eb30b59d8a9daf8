#include "base/sockets.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/asio_descriptor.h"
#include "base/error.h"

namespace sonde {
namespace {

using Local = asio::local::stream_protocol;
using Streams = std::array<int, 3>;

Local::endpoint endpoint_at(const std::string& path) {
  constexpr std::size_t longest = sizeof(sockaddr_un::sun_path) - 1;
  if (path.size() <= longest) return path;
  throw Error(ErrorCode::usage, fmt::format("the socket path {} is too long", path),
              fmt::format("Use one of at most {} bytes.", longest));
}

// One that a killed listener left behind.
bool is_stale_socket(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) && !connect_to(path) &&
         errno == ECONNREFUSED;
}

std::string make_private_folder() {
  // Not TMPDIR: a socket's path must be short.
  const char* runtime = std::getenv("XDG_RUNTIME_DIR");
  for (const char* parent : {runtime != nullptr ? runtime : "/tmp", "/tmp"}) {
    std::string folder = std::string(parent) + "/sonde-XXXXXX";
    if (mkdtemp(folder.data()) != nullptr) return folder;
  }
  throw system_error("cannot make a folder in /tmp");
}

// One byte, with room for three descriptors.
struct StreamsMessage {
  char byte = 0;
  iovec content{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Streams))> control{};
  msghdr header{.msg_iov = &content,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

}  // namespace

PrivateSocket::PrivateSocket(std::string path) : path_(std::move(path)) {
  if (is_stale_socket(path_)) unlink(path_.c_str());
  try {
    asio::io_context context;
    Local::acceptor acceptor(context, Local());
    acceptor.bind(endpoint_at(path_));
    // Nobody can connect before `listen`.
    if (chmod(path_.c_str(), S_IRUSR | S_IWUSR) != 0) throw system_error("cannot protect " + path_);
    acceptor.listen();
    socket_ = take_descriptor(acceptor);
  } catch (const asio::system_error& error) {
    throw Error(ErrorCode::usage,
                fmt::format("cannot listen on {}: {}", path_, error.code().message()),
                "Choose a free name in a folder of your own.");
  }
}

PrivateSocket::~PrivateSocket() {
  unlink(path_.c_str());
}

TemporarySocket::TemporarySocket()
    : folder_(make_private_folder()), socket_(std::make_unique<PrivateSocket>(folder_ + "/dap")) {}

TemporarySocket::~TemporarySocket() {
  socket_.reset();
  rmdir(folder_.c_str());
}

Descriptor accept_connection(int listener) {
  return Descriptor(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
}

Descriptor connect_to(const std::string& path) {
  asio::error_code failure;
  {
    asio::io_context context;
    Local::socket socket(context);
    if (!socket.connect(endpoint_at(path), failure)) return take_descriptor(socket);
  }
  errno = failure.value();
  return {};
}

ProcessId peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.pid;
}

void send_streams(int socket) {
  const Streams streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  StreamsMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof streams);
  std::memcpy(CMSG_DATA(rights), streams.data(), sizeof streams);
  if (sendmsg(socket, &message.header, MSG_NOSIGNAL) != 1) {
    throw system_error("cannot hand the terminal to the debugger");
  }
}

std::optional<std::array<Descriptor, 3>> receive_streams(int socket) {
  StreamsMessage message;
  if (recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) != 1) return std::nullopt;
  const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  Streams streams{};
  if (rights == nullptr || rights->cmsg_len != CMSG_LEN(sizeof streams)) return std::nullopt;
  std::memcpy(streams.data(), CMSG_DATA(rights), sizeof streams);
  return std::array{Descriptor(streams[0]), Descriptor(streams[1]), Descriptor(streams[2])};
}

}  // namespace sonde
