#include "base/sockets.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/error.h"

namespace sonde {
namespace {

constexpr int backlog = 16;

using Streams = std::array<int, 3>;

template <class Name>
sockaddr* generic(Name& name) {
  return reinterpret_cast<sockaddr*>(&name);
}

sockaddr_un name_of(const std::string& path) {
  sockaddr_un name{.sun_family = AF_UNIX};
  if (path.size() >= sizeof name.sun_path) {
    throw Error(ErrorCode::usage, fmt::format("the socket path {} is too long", path),
                fmt::format("Use one of at most {} bytes.", sizeof name.sun_path - 1));
  }
  path.copy(name.sun_path, path.size());
  return name;
}

Descriptor new_socket(int family) {
  Descriptor made(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!made) throw system_error("cannot make a socket");
  return made;
}

void turn_on(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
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

PrivateSocket::PrivateSocket(std::string path)
    : path_(std::move(path)), socket_(new_socket(AF_UNIX)) {
  sockaddr_un name = name_of(path_);
  if (is_stale_socket(path_)) unlink(path_.c_str());
  if (bind(get(), generic(name), sizeof name) != 0) {
    throw Error(ErrorCode::usage, system_error("cannot listen on " + path_).cause(),
                "Choose a free name in a folder of your own.");
  }
  // Nobody can connect before `listen`.
  if (chmod(path_.c_str(), S_IRUSR | S_IWUSR) != 0 || listen(get(), backlog) != 0) {
    throw system_error("cannot listen on " + path_);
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

Descriptor listen_on_loopback(int& port) {
  Descriptor listener = new_socket(AF_INET);
  turn_on(listener.get(), SOL_SOCKET, SO_REUSEADDR);
  turn_on(listener.get(), IPPROTO_TCP, TCP_NODELAY);  // connections inherit it
  sockaddr_in name{.sin_family = AF_INET,
                   .sin_port = htons(static_cast<std::uint16_t>(port)),
                   .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof name;
  if (bind(listener.get(), generic(name), size) != 0 || listen(listener.get(), backlog) != 0 ||
      getsockname(listener.get(), generic(name), &size) != 0) {
    throw Error(ErrorCode::usage,
                system_error(fmt::format("cannot listen on port {}", port)).cause(),
                "Choose another, or 0 for any free one.");
  }
  port = ntohs(name.sin_port);
  return listener;
}

Descriptor accept_connection(int listener) {
  return Descriptor(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
}

Descriptor connect_to(const std::string& path) {
  sockaddr_un name = name_of(path);
  Descriptor link = new_socket(AF_UNIX);
  return connect(link.get(), generic(name), sizeof name) == 0 ? std::move(link) : Descriptor();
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
