// The kinds of check, and the settings that choose among them. The debugger refuses a bad setting
// with the same code by which the runtime reads it.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "debug_abi.h"

namespace sonde_cpu {

inline constexpr std::array<std::string_view, 15> check_names = {
    "",       "bounds",  "alignment", "lifetime",    "uninitialised", "race",
    "stream", "barrier", "mask",      "host-access", "host-pointer",  "dtype",
    "launch", "leak",    "division"};

constexpr std::string_view name_of(Check check) {
  const auto index = static_cast<std::size_t>(check);
  return index < check_names.size() ? check_names[index] : "";
}

constexpr std::uint32_t bit_of(Check check) {
  return std::uint32_t{1} << static_cast<std::uint32_t>(check);
}

// Programs rarely free all that they allocate, so leaks are looked for only on request.
inline constexpr std::uint32_t usual_checks = (bit_of(Check::leak) - 1) | bit_of(Check::division);

// A list in the agent's settings has `+` for its commas.
inline std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  for (std::size_t at = 0; at <= list.size(); at += items.back().size() + 1)
    items.push_back(list.substr(at, list.find_first_of(",+", at) - at));
  return items;
}

inline std::optional<Check> check_named(std::string_view name) {
  if (name == "uninitialized") return Check::uninitialised;
  const auto* found = std::find(check_names.begin() + 1, check_names.end(), name);
  if (found == check_names.end()) return std::nullopt;
  return static_cast<Check>(found - check_names.begin());
}

// Reads "race,bounds", "-host-pointer" or "all,leak".
inline std::optional<std::uint32_t> parse_checks(std::string_view list) {
  std::uint32_t named = 0;
  std::uint32_t left_out = 0;
  for (const std::string_view item : items_of(list)) {
    const bool is_left_out = item.starts_with('-');
    if (item == "all" || item == "1" || item == "true") {
      named |= usual_checks;
    } else if (const std::optional<Check> check = check_named(item.substr(is_left_out ? 1 : 0))) {
      (is_left_out ? left_out : named) |= bit_of(*check);
    } else {
      return std::nullopt;
    }
  }
  return (named != 0 ? named : usual_checks) & ~left_out;
}

struct NumberRange {
  std::uint64_t first = 0, last = UINT64_MAX;
};

// Reads "3", "0-7" and "100-", with commas between.
inline std::optional<std::vector<NumberRange>> parse_ranges(std::string_view list) {
  const auto read = [](std::string_view text, std::uint64_t& number) {
    const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
    return result.ec == std::errc() && result.ptr == text.data() + text.size();
  };
  std::vector<NumberRange> ranges;
  for (const std::string_view item : items_of(list)) {
    const std::size_t dash = item.find('-');
    const std::string_view last = item.substr(dash + 1);
    NumberRange& range = ranges.emplace_back();
    if (!read(item.substr(0, dash), range.first) || (!last.empty() && !read(last, range.last)) ||
        range.last < range.first)
      return std::nullopt;
  }
  return ranges;
}

}  // namespace sonde_cpu
