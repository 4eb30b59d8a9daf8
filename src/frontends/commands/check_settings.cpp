#include "frontends/commands/check_settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string>

#include "base/error.h"
#include "base/text.h"
#include "config/launch/settings_file.h"
#include "runtime/cpu/check_kinds.h"

namespace sonde::commands {
namespace {

std::string list_of_kinds() {
  return fmt::format("The kinds are {}.",
                     fmt::join(std::span(sonde_cpu::check_names).subspan(1), ", "));
}

std::string without_spaces(std::string list) {
  std::erase(list, ' ');
  return list;
}

std::string checked_kinds(const std::string& text) {
  std::string kinds = without_spaces(text);
  if (kinds.empty()) return kinds;
  for (const std::string_view item : sonde_cpu::items_of(kinds)) {
    if (!sonde_cpu::parse_checks(item)) {
      throw Error(ErrorCode::usage, fmt::format("there is no kind of check called '{}'", item),
                  list_of_kinds());
    }
  }
  if (sonde_cpu::parse_checks(kinds) == 0U) {
    throw Error(ErrorCode::usage, fmt::format("'{}' leaves nothing to check", text),
                list_of_kinds());
  }
  return kinds;
}

std::string checked_ranges(const std::string& text, std::string_view what, std::uint64_t first) {
  std::string ranges = without_spaces(text);
  if (ranges.empty()) return ranges;
  const auto parsed = sonde_cpu::parse_ranges(ranges);
  const auto is_before_first = [&](const auto& range) { return range.last < first; };
  if (!parsed || std::ranges::any_of(*parsed, is_before_first)) {
    throw Error(ErrorCode::usage, fmt::format("'{}' is no list of {} to check", text, what),
                fmt::format("Give numbers from {0} and ranges, such as {0}-3,7,100-", first));
  }
  return ranges;
}

}  // namespace

std::vector<Suppression> parse_suppressions(std::string_view text, std::string_view name) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  if (text.find('\0') != std::string_view::npos)
    throw Error(ErrorCode::usage, fmt::format("{} is not UTF-8 text", name), "Save it as UTF-8.");
  std::vector<Suppression> suppressions;
  int number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim(line.substr(0, line.find('#')));
    if (line.empty()) continue;
    const std::string_view kind = line.substr(0, line.find_first_of(": \t"));
    std::string_view pattern = trim(line.substr(kind.size()));
    if (pattern.starts_with(':')) pattern = trim(pattern.substr(1));
    if (pattern.starts_with("./")) pattern.remove_prefix(2);
    const std::optional<sonde_cpu::Check> check = sonde_cpu::check_named(kind);
    if (!check && kind != "*") {
      throw Error(ErrorCode::usage,
                  fmt::format("{}:{}: there is no kind of check called '{}'", name, number, kind),
                  "Write KIND:FUNCTION or KIND:FILE:LINE, with * for any kind. " + list_of_kinds());
    }
    if (pattern.empty()) {
      throw Error(ErrorCode::usage,
                  fmt::format("{}:{}: no function or line follows '{}'", name, number, kind),
                  fmt::format("Write {0}:FUNCTION or {0}:FILE:LINE.", kind));
    }
    suppressions.push_back(
        {std::string(check ? sonde_cpu::name_of(*check) : kind), std::string(pattern)});
  }
  return suppressions;
}

CheckSettings check_settings_for(const CheckChoices& choices) {
  CheckSettings settings = {.kinds = checked_kinds(choices.kinds),
                            .kernels = without_spaces(choices.kernels),
                            .launches = checked_ranges(choices.launches, "launches", 1),
                            .blocks = checked_ranges(choices.blocks, "blocks", 0)};
  if (choices.suppressions.empty()) return settings;
  const std::optional<std::string> text = read_settings_file(choices.suppressions);
  if (!text) {
    throw Error(
        ErrorCode::usage, system_error("cannot read " + choices.suppressions).cause(),
        "Name a file of suppressions, with one KIND:FUNCTION or KIND:FILE:LINE on each line.");
  }
  settings.suppressions = parse_suppressions(*text, choices.suppressions);
  return settings;
}

}  // namespace sonde::commands
