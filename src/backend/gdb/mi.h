// The records of gdb's machine interface.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::gdb {

// A string, a tuple or a list. Names can repeat, so the items keep their order.
struct MiValue {
  std::string name;
  std::string text;
  std::vector<MiValue> items;

  [[nodiscard]] bool has(std::string_view item) const;
  // The first item of that name, or an empty value.
  const MiValue& operator[](std::string_view item) const;
  [[nodiscard]] int number() const;
};

struct MiRecord {
  enum class Kind { result, execution, notification, console, other };
  Kind kind = Kind::other;
  std::optional<int> token;
  std::string name;  // "done", "stopped", "library-loaded"...
  MiValue fields;    // for console output, its `text`
};

// A line that isn't well formed gives a record of kind `other`.
MiRecord parse_mi(std::string_view line);

// One argument of a command. Whatever the text holds, it stays one argument.
std::string mi_quote(std::string_view text);

}  // namespace sonde::gdb
