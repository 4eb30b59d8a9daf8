// What the registers and the memory of one function are known to hold, in words of 4 bytes. A
// double or a pointer is known by its low word.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace sonde::cc {

struct Location {
  // A register, `frame` (from rbp), `stack` (from rsp), or "*%rdi" for what an argument points to.
  std::string base;
  std::int64_t offset = 0;

  static constexpr const char* frame = "frame";
  static constexpr const char* stack = "stack";
  static constexpr std::int64_t first_stack_argument = 16;

  [[nodiscard]] bool is_register() const { return base.starts_with('%'); }
  [[nodiscard]] bool is_pointee() const { return base.starts_with('*'); }
  [[nodiscard]] bool is_stack_argument() const {
    return base == frame && offset >= first_stack_argument;
  }
  [[nodiscard]] Location operator+(std::int64_t bytes) const { return {base, offset + bytes}; }
  bool operator==(const Location&) const = default;
  bool operator<(const Location& other) const {
    return base != other.base ? base < other.base : offset < other.offset;
  }
};

struct Held {
  std::optional<Location> pointer{};
  int product = -1;         // an index into the function's products
  bool is_far = false;      // the registers that had its factors have been overwritten
  bool may_differ = false;  // it was in a variable, which a pointer or the user can change
  bool is_unread = true;    // since it was put here, so a call may be taking it as an argument

  [[nodiscard]] bool is_product() const { return product >= 0; }
};

class Holders {
 public:
  // At a function's entry, each register for an integer argument is taken to be a pointer.
  Holders();

  // Nothing if the operand is a constant, or memory whose address isn't known.
  [[nodiscard]] std::optional<Location> locate(std::string_view operand) const;
  [[nodiscard]] std::optional<Location> pointer_in(const std::string& name) const;
  // Null if the word has not been written. One that holds something unknown is an empty `Held`.
  Held* find(const Location& location);
  void set(const Location& location, const Held& held);
  void clear_register(const std::string& name);
  void move_pointer(const std::string& name, std::int64_t bytes);

  // Keeps what both ways to a label agree on.
  void join(const Holders& other);
  void forget_products();
  void forget_what_calls_overwrite();

  [[nodiscard]] std::map<Location, Held>& words() { return words_; }

 private:
  std::map<Location, Held> words_;
};

}  // namespace sonde::cc
