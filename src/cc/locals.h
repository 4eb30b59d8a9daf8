// The variables in a function's frame, for checks of their bounds and of their first use.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

namespace sonde::cc {

struct LocalVariable {
  std::string_view name;
  std::int64_t offset = 0;  // from rbp
  std::int64_t size = 0;
  bool is_parameter = false;
  bool is_array = false;
  bool is_aggregate = false;
  bool is_pointed_at = false;  // set by `FrameLayout`, as is the next
  std::int64_t gap = 0;

  [[nodiscard]] bool holds(std::int64_t at) const { return offset <= at && at < offset + size; }
};

// From the debug information as -dA prints it, by the label that starts each function.
using LocalsByFunction = std::map<std::string_view, std::vector<LocalVariable>>;
LocalsByFunction read_locals(std::span<const std::string_view> lines);

// The -8 of "-8(%rbp)" and of "-8(%rbp,%rax,4)".
std::optional<std::int64_t> frame_offset(std::string_view operand);

// Follows one function's assembly from top to bottom, and knows which words are surely written.
class FrameLayout {
 public:
  FrameLayout() = default;
  FrameLayout(std::vector<LocalVariable> variables, std::span<const std::string_view> body);

  [[nodiscard]] const std::vector<LocalVariable>& variables() const { return variables_; }
  // The array or structure of which `object`, as RTL spells it, is an element.
  [[nodiscard]] const LocalVariable* indexed(std::string_view object) const;
  // The variable at `offset`, unless every path to here has written that word.
  [[nodiscard]] const LocalVariable* maybe_unwritten(std::int64_t offset) const;

  void write(std::int64_t offset, int size);
  void jump(std::string_view label, bool always);
  void arrive(std::string_view label);

 private:
  using Words = std::set<std::int64_t>;

  std::vector<LocalVariable> variables_;
  Words written_;
  bool falls_through_ = true;
  std::map<std::string_view, Words> at_labels_;
};

}  // namespace sonde::cc
