// Turns the session's plain structures into bytes and back. It finds their members by itself, so a
// new member needs nothing here.
#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/error.h"

namespace sonde::join {

struct AnyMember {
  template <class T>
  operator T() const;  // NOLINT(*explicit-*): it is only named, to count members
};

template <class T, class... Counted>
consteval std::size_t member_count() {
  if constexpr (requires { T{Counted{}..., AnyMember{}}; }) {
    return member_count<T, Counted..., AnyMember>();
  } else {
    return sizeof...(Counted);
  }
}

template <class T, class Use>
void with_members(T& whole, Use& use) {
  constexpr std::size_t count = member_count<std::remove_const_t<T>>();
  static_assert(count >= 1 && count <= 20, "add a line below");
#define SONDE_MEMBERS(n, ...)    \
  if constexpr (count == (n)) {  \
    auto& [__VA_ARGS__] = whole; \
    use(__VA_ARGS__);            \
  }
  SONDE_MEMBERS(1, a)
  SONDE_MEMBERS(2, a, b)
  SONDE_MEMBERS(3, a, b, c)
  SONDE_MEMBERS(4, a, b, c, d)
  SONDE_MEMBERS(5, a, b, c, d, e)
  SONDE_MEMBERS(6, a, b, c, d, e, f)
  SONDE_MEMBERS(7, a, b, c, d, e, f, g)
  SONDE_MEMBERS(8, a, b, c, d, e, f, g, h)
  SONDE_MEMBERS(9, a, b, c, d, e, f, g, h, i)
  SONDE_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
  SONDE_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
  SONDE_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  SONDE_MEMBERS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  SONDE_MEMBERS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  SONDE_MEMBERS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  SONDE_MEMBERS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  SONDE_MEMBERS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  SONDE_MEMBERS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  SONDE_MEMBERS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  SONDE_MEMBERS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
#undef SONDE_MEMBERS
}

class Writer {
 public:
  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }
  std::string bytes;

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T> && !std::is_aggregate_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      with_members(value, *this);
    }
  }
  void put(std::string_view text) {
    put(text.size());
    bytes += text;
  }
  void put(const std::string& text) { put(std::string_view(text)); }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class T, std::size_t size>
  void put(const std::array<T, size>& items) {
    for (const T& item : items) put(item);
  }
  template <class T>
  void put(const std::optional<T>& item) {
    put(item.has_value());
    if (item) put(*item);
  }
};

// Throws if the bytes run out.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }
  template <class T>
  T read() {
    T value{};
    get(value);
    return value;
  }

 private:
  std::string_view take(std::size_t size) {
    if (size > bytes_.size()) throw Error(ErrorCode::system, "a message was cut short");
    const std::string_view part = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
    return part;
  }
  template <class T>
  void get(T& value) {
    if constexpr (std::is_trivially_copyable_v<T> && !std::is_aggregate_v<T>) {
      std::memcpy(&value, take(sizeof value).data(), sizeof value);
    } else {
      with_members(value, *this);
    }
  }
  void get(bool& value) { value = take(1).front() != 0; }
  void get(std::string& text) { text = take(read<std::size_t>()); }
  template <class T>
  void get(std::vector<T>& items) {
    items.clear();
    for (auto left = read<std::size_t>(); left > 0; --left) get(items.emplace_back());
  }
  template <class T, std::size_t size>
  void get(std::array<T, size>& items) {
    for (T& item : items) get(item);
  }
  template <class T>
  void get(std::optional<T>& item) {
    item = read<bool>() ? std::optional(read<T>()) : std::nullopt;
  }

  std::string_view bytes_;
};

template <class... Values>
std::string encode(const Values&... values) {
  Writer writer;
  writer(values...);
  return std::move(writer.bytes);
}

}  // namespace sonde::join
