// Messages over TLS 1.3. The key is the shared secret, so each end proves to the other that it has
// it, and there are no certificates.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"

struct ssl_st;
struct ssl_ctx_st;

namespace sonde::join {

class Credentials {
 public:
  enum class Side { front_end, member };
  Credentials(std::string_view secret, Side side);
  Credentials(const Credentials&) = delete;
  Credentials& operator=(const Credentials&) = delete;

 private:
  friend class Link;

  std::array<unsigned char, 32> key_{};
  Side side_;
  std::shared_ptr<ssl_ctx_st> context_;
};

class Link {
 public:
  enum class State { handshake, open, refused, closed };

  // `credentials` must outlive it.
  Link(Descriptor socket, const Credentials& credentials);

  [[nodiscard]] const Descriptor& socket() const { return socket_; }
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool is_over() const { return state_ == State::refused || state_ == State::closed; }

  // Never waits. It gets on with the handshake, and gives the next message if that is whole.
  std::optional<std::string> receive();
  // A peer that takes nothing for a long time is cut off.
  void send(std::string_view message);
  // The socket then reads as ended, at both ends.
  void close();

 private:
  void handshake();
  std::optional<std::string> take_message();

  Descriptor socket_;
  std::shared_ptr<ssl_st> tls_;
  State state_ = State::handshake;
  std::string unread_;
};

}  // namespace sonde::join
