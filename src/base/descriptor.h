#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace sonde {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  // By which other processes can open the same file, for as long as this stays open.
  [[nodiscard]] std::string path() const;
  void close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

// Both ends close on exec.
Pipe make_pipe();

struct ProtocolStreams {
  Descriptor input;
  Descriptor output;
};

// Moves standard input and output to descriptors of their own, where no stray print or child can
// disturb a protocol. Standard input is then empty, and standard output is standard error.
ProtocolStreams take_standard_streams();

// False if the other end has gone. A socket raises no SIGPIPE.
bool write_all(int fd, std::string_view bytes);

// Whether `fd` has input, or has been closed, within the time. A negative time waits for ever.
bool wait_readable(int fd, int milliseconds);

}  // namespace sonde
