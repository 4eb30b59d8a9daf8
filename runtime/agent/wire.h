// Turns the protocol's structures into bytes and back. Each lists its members in `fields`.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace sonde::agent {

class Encoder {
 public:
  template <class... Values>
  void operator()(Values&... values) {
    (put(values), ...);
  }
  std::string take() { return std::move(bytes_); }

 private:
  template <class T>
  void put(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      const auto word = static_cast<std::uint64_t>(value);
      bytes_.append(reinterpret_cast<const char*>(&word), sizeof word);
    } else {
      value.fields(*this);
    }
  }
  void put(std::string& text) {
    std::size_t size = text.size();
    put(size);
    bytes_ += text;
  }
  template <class T>
  void put(std::vector<T>& items) {
    std::size_t size = items.size();
    put(size);
    for (T& item : items) put(item);
  }
  template <class T>
  void put(std::optional<T>& item) {
    bool present = item.has_value();
    put(present);
    if (item) put(*item);
  }

  std::string bytes_;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : bytes_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }
  [[nodiscard]] bool whole() const { return !short_ && bytes_.empty(); }

 private:
  std::uint64_t word() {
    std::uint64_t value = 0;
    short_ = short_ || bytes_.size() < sizeof value;
    if (short_) return 0;
    std::memcpy(&value, bytes_.data(), sizeof value);
    bytes_.remove_prefix(sizeof value);
    return value;
  }
  template <class T>
  void get(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(word());
    } else {
      value.fields(*this);
    }
  }
  void get(std::string& text) {
    const std::uint64_t size = word();
    short_ = short_ || size > bytes_.size();
    if (short_) return;
    text = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
  }
  template <class T>
  void get(std::vector<T>& items) {
    for (std::uint64_t left = word(); left > 0 && !short_; --left) get(items.emplace_back());
  }
  template <class T>
  void get(std::optional<T>& item) {
    if (word() != 0) get(item.emplace());
  }

  std::string_view bytes_;
  bool short_ = false;
};

template <class Message>
std::string encode(Message& message) {
  Encoder encoder;
  encoder(message);
  return encoder.take();
}

template <class Message>
std::optional<Message> decode(std::string_view bytes) {
  Message message;
  Decoder decoder(bytes);
  decoder(message);
  return decoder.whole() ? std::optional(std::move(message)) : std::nullopt;
}

}  // namespace sonde::agent
