#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "base/descriptor.h"
#include "base/ids.h"

namespace sonde {

// A listening Unix socket that only its owner can open. Its file goes when it does.
class PrivateSocket {
 public:
  explicit PrivateSocket(std::string path);
  PrivateSocket(const PrivateSocket&) = delete;
  PrivateSocket& operator=(const PrivateSocket&) = delete;
  ~PrivateSocket();

  [[nodiscard]] int get() const { return socket_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  Descriptor socket_;
};

// One in a new folder of its own, which goes with it.
class TemporarySocket {
 public:
  TemporarySocket();
  TemporarySocket(const TemporarySocket&) = delete;
  TemporarySocket& operator=(const TemporarySocket&) = delete;
  ~TemporarySocket();

  [[nodiscard]] int get() const { return socket_->get(); }
  [[nodiscard]] const std::string& path() const { return socket_->path(); }

 private:
  std::string folder_;
  std::unique_ptr<PrivateSocket> socket_;
};

// Empty if the caller has given up already.
Descriptor accept_connection(int listener);
// Empty if nobody listens there, with errno set.
Descriptor connect_to(const std::string& path);

// The process at the other end of a Unix socket.
ProcessId peer_of(int socket);

// Passes this process's standard input, output and error.
void send_streams(int socket);
std::optional<std::array<Descriptor, 3>> receive_streams(int socket);

}  // namespace sonde
