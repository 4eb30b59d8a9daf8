#include "join/link.h"

#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstdint>
#include <cstring>

#include "base/error.h"

namespace sonde::join {
namespace {

using Length = std::uint32_t;
constexpr Length longest_message = Length{256} << 20U;
constexpr int milliseconds_to_take_bytes = 20'000;
constexpr std::string_view identity = "sonde";

unsigned copy_key(SSL* tls, unsigned char* key, unsigned room) {
  if (room < SHA256_DIGEST_LENGTH) return 0;
  std::memcpy(key, SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls)), SHA256_DIGEST_LENGTH);
  return SHA256_DIGEST_LENGTH;
}

unsigned key_of_front_end(SSL* tls, const char* /*identity*/, unsigned char* key, unsigned room) {
  return copy_key(tls, key, room);
}

unsigned key_of_member(SSL* tls, const char* /*hint*/, char* name, unsigned name_room,
                       unsigned char* key, unsigned room) {
  name[identity.copy(name, name_room - 1)] = 0;
  return copy_key(tls, key, room);
}

}  // namespace

Credentials::Credentials(std::string_view secret, Side side)
    : side_(side), context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  SSL_CTX* context = context_.get();
  if (context == nullptr || SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") != 1) {
    throw Error(ErrorCode::system, "this system's OpenSSL has no TLS 1.3");
  }
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), key_.data());
  SSL_CTX_set_app_data(context, key_.data());
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  if (side == Side::front_end) {
    SSL_CTX_set_psk_server_callback(context, key_of_front_end);
  } else {
    SSL_CTX_set_psk_client_callback(context, key_of_member);
    // No authority is trusted, so a server can't offer a certificate in place of the key.
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  }
}

Link::Link(Descriptor socket, const Credentials& credentials)
    : socket_(std::move(socket)), tls_(SSL_new(credentials.context_.get()), SSL_free) {
  if (!tls_ || SSL_set_fd(tls_.get(), socket_.get()) != 1)
    throw Error(ErrorCode::system, "cannot start TLS");
  (credentials.side_ == Credentials::Side::member ? SSL_set_connect_state
                                                  : SSL_set_accept_state)(tls_.get());
}

void Link::handshake() {
  ERR_clear_error();
  const int result = SSL_do_handshake(tls_.get());
  if (result == 1) {
    state_ = SSL_session_reused(tls_.get()) == 1 ? State::open : State::refused;
  } else if (SSL_get_error(tls_.get(), result) != SSL_ERROR_WANT_READ) {
    // A peer that only hangs up has claimed nothing.
    const bool hung_up = SSL_get_error(tls_.get(), result) != SSL_ERROR_SSL ||
                         ERR_GET_REASON(ERR_peek_error()) == SSL_R_UNEXPECTED_EOF_WHILE_READING;
    state_ = hung_up ? State::closed : State::refused;
  }
}

std::optional<std::string> Link::take_message() {
  Length length = 0;
  if (unread_.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, unread_.data(), sizeof length);
  if (length > longest_message) close();
  if (unread_.size() < sizeof length + length) return std::nullopt;
  std::string message = unread_.substr(sizeof length, length);
  unread_.erase(0, sizeof length + length);
  return message;
}

std::optional<std::string> Link::receive() {
  if (state_ == State::handshake) handshake();
  std::array<char, 16384> part;  // NOLINT(*member-init)
  std::optional<std::string> message;
  while (state_ == State::open && !(message = take_message())) {
    ERR_clear_error();
    const int count = SSL_read(tls_.get(), part.data(), part.size());
    if (count > 0) {
      unread_.append(part.data(), static_cast<std::size_t>(count));
    } else if (SSL_get_error(tls_.get(), count) == SSL_ERROR_WANT_READ) {
      break;
    } else {
      close();
    }
  }
  return message;
}

void Link::send(std::string_view message) {
  const auto length = static_cast<Length>(message.size());
  std::string bytes(reinterpret_cast<const char*>(&length), sizeof length);
  bytes += message;
  while (state_ == State::open) {
    ERR_clear_error();
    const int count = SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()));
    if (count > 0) return;
    // What the peer said before it left can still be read, and its end is found there.
    if (SSL_get_error(tls_.get(), count) != SSL_ERROR_WANT_WRITE) return;
    pollfd writable{socket_.get(), POLLOUT, 0};
    if (poll(&writable, 1, milliseconds_to_take_bytes) == 0) close();
  }
}

void Link::close() {
  state_ = State::closed;
  shutdown(socket_.get(), SHUT_RDWR);
}

}  // namespace sonde::join
