#include "breakpoints/log_fields.h"

#include <fmt/format.h>

#include <charconv>
#include <optional>

#include "base/brackets.h"
#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t most_digits = 3;  // of a width or a precision

// The colon that belongs neither to a `::` nor to a `?`.
std::size_t format_colon(std::string_view field) {
  int questions = 0;
  for (std::size_t at = 0; at < field.size(); ++at) {
    if (contains("([{\"'", field.substr(at, 1))) {
      const std::size_t end = end_of_group(field, at);
      if (end == npos) return npos;
      at = end - 1;
    } else if (field.substr(at).starts_with("::")) {
      ++at;
    } else if (field[at] == '?') {
      ++questions;
    } else if (field[at] == ':' && questions-- == 0) {
      return at;
    }
  }
  return npos;
}

template <class Number>
std::optional<Number> whole_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

bool has_long_number(std::string_view format) {
  std::size_t digits = 0;
  for (const char letter : format) {
    digits = letter >= '0' && letter <= '9' ? digits + 1 : 0;
    if (digits > most_digits) return true;
  }
  return false;
}

std::string apply_format(std::string_view format, const std::string& text, bool is_real) {
  const std::string pattern = fmt::format("{{:{}}}", format);
  try {
    if (has_long_number(format)) throw fmt::format_error("it is too wide");
    if (const auto number = whole_number<long long>(text); number && !is_real)
      return fmt::format(fmt::runtime(pattern), *number);
    if (const auto number = whole_number<unsigned long long>(text); number && !is_real)
      return fmt::format(fmt::runtime(pattern), *number);
    if (const auto number = whole_number<double>(text))
      return fmt::format(fmt::runtime(pattern), *number);
    return fmt::format(fmt::runtime(pattern), text);
  } catch (const fmt::format_error& error) {
    throw Error(ErrorCode::evaluation,
                fmt::format("the format `{}` doesn't suit {}: {}", format, text, error.what()));
  }
}

}  // namespace

std::string fill_in_field(std::string_view field,
                          const std::function<std::string(const std::string&)>& text_of) {
  const std::size_t colon = format_colon(field);
  const std::string_view format = colon == npos ? "" : field.substr(colon + 1);
  std::string_view expression = field.substr(0, colon);
  if (expression.ends_with("!r") || expression.ends_with("!s")) expression.remove_suffix(2);
  std::string label;
  if (trim(expression).ends_with('=')) {
    label = expression;
    expression = expression.substr(0, expression.rfind('='));
  }
  if (format.empty()) return label + text_of(std::string(expression));
  // A float's own text has too few digits for a long format.
  const bool is_real = contains("eEfFgG", format.substr(format.size() - 1));
  const std::string text =
      text_of(is_real ? fmt::format("(double)({})", expression) : std::string(expression));
  return label + apply_format(format, text, is_real);
}

}  // namespace sonde
