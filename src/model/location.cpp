#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <climits>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "model/model.h"

namespace sonde {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view why) {
  throw Error(ErrorCode::usage, fmt::format("'{}' is not a location: {}", text, why),
              "Give FILE:LINE, such as train.py:12, or the name of a function or kernel.");
}

std::string_view unquoted(std::string_view text) {
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && contains("'\"", text.substr(0, 1));
  return quoted ? text.substr(1, text.size() - 2) : text;
}

Location at_line(std::string_view text, std::string_view file, std::string_view number) {
  const std::optional<std::int64_t> line = parse_integer(trim(number));
  if (!line) refuse(text, "a line number must follow the colon");
  if (*line < 1 || *line > INT_MAX) refuse(text, "lines count from 1");
  if (file.empty()) refuse(text, "it names no file");
  const bool anchored = file.starts_with("./") || contains(file, "../") || file.starts_with('/');
  return {.file = anchored ? absolute_path(file, current_folder()) : std::string(file),
          .line = static_cast<int>(*line)};
}

bool is_source_name(std::string_view text) {
  constexpr std::array endings = {".py",  ".pyx", ".c",   ".cc",  ".cpp", ".cu",
                                  ".cuh", ".hip", ".hpp", ".f90", ".F90"};
  return std::ranges::any_of(endings, [&](const char* end) { return text.ends_with(end); });
}

Location parse_place(std::string_view text, std::string_view current_file) {
  text = unquoted(trim(text));
  if (text.empty()) refuse(text, "it is empty");
  if (text.starts_with('*')) {
    const std::optional<std::uint64_t> address = parse_hex(trim(text.substr(1)));
    if (!address) refuse(text, "an address in hex must follow the star");
    return {.kind = Location::Kind::address, .address = *address};
  }
  if (parse_integer(text)) return at_line(text, current_file, text);
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && (colon == 0 || text[colon - 1] != ':')) {
    return at_line(text, unquoted(text.substr(0, colon)), text.substr(colon + 1));
  }
  if (is_source_name(text)) refuse(text, "it names a file but no line");
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c > 127 || c == '_' || c == '.' || c == ':' || c == '~';
  };
  const std::string_view head =
      text.substr(0, std::min(text.find_first_of("<("), text.find("operator")));
  if (!std::ranges::all_of(head, is_plain) ||
      std::isdigit(static_cast<unsigned char>(text[0])) != 0 || text.ends_with(':') ||
      text.ends_with('.') || text.starts_with('(')) {
    refuse(text, "no function can have that name");
  }
  // Every overload binds, so a list of parameters adds nothing.
  if (text.ends_with(')') && !contains(text, "operator")) text = text.substr(0, text.find('('));
  return {.kind = Location::Kind::function, .name = std::string(text)};
}

std::string caught_text(const Location& location) {
  const std::string what = location.name.empty() ? "exception" : location.name;
  switch (location.caught) {
    case Caught::raised:
      return "every raised " + what;
    case Caught::user_unhandled:
      return "every " + what + " that leaves your code";
    case Caught::uncaught:
      return "every uncaught " + what;
    case Caught::thrown:
      return "every thrown C++ " + what;
    case Caught::panic:
      return "every Rust panic";
    default:
      return "every operator that makes a NaN or an infinity";
  }
}

std::string place_text(const Location& location) {
  switch (location.kind) {
    case Location::Kind::line:
      return fmt::format("{}:{}", location.file, location.line);
    case Location::Kind::address:
      return fmt::format("*{:#x}", location.address);
    case Location::Kind::gpu_error:
      return "every failing GPU call";
    case Location::Kind::signal:
      return "every " + location.name;
    case Location::Kind::withheld_signal:
      return "every " + location.name + ", to keep it from the program";
    case Location::Kind::system_call:
      return location.name.empty() ? "every system call" : "every system call of " + location.name;
    case Location::Kind::exception:
      return caught_text(location);
    case Location::Kind::kernel_launch:
      return location.name.empty() ? "every launch" : "each launch of " + location.name;
    default:
      return location.name;
  }
}

}  // namespace

Location parse_location(std::string_view text, std::string_view current_file) {
  text = trim(text);
  const std::size_t last_blank = text.rfind(' ');
  const std::string_view head = trim(text.substr(0, last_blank));
  const std::string_view last_word = text.substr(last_blank + 1);
  // A path can have these words in it too.
  const bool names_ranks = last_blank != std::string_view::npos && !contains(last_word, ":") &&
                           (head.ends_with(" rank") || head.ends_with(" ranks"));
  if (!names_ranks) return parse_place(text, current_file);
  Location location = parse_place(head.substr(0, head.rfind(' ')), current_file);
  location.ranks = RankSet::parse(last_word);
  return location;
}

std::string to_string(const Location& location) {
  const std::string thread = location.thread != 0 ? fmt::format(" thread {}", location.thread) : "";
  return place_text(location) + thread +
         (location.ranks.empty() ? "" : " " + location.ranks.name());
}

}  // namespace sonde
