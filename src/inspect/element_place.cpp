#include "inspect/element_place.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

[[noreturn]] void refuse_element(const std::string& expression) {
  throw Error(ErrorCode::evaluation,
              fmt::format("{} is not one element of an array or a tensor", expression),
              "Name one, as in out[3] or x[0, 2].");
}

// "ADDRESS SIZE", with or without Python's quotes.
AddressRange range_in(std::string text, const std::string& expression) {
  std::erase(text, '\'');
  const std::vector<std::string_view> words = split(text, ' ');
  const auto start = words.size() == 2 ? parse_integer(words[0]) : std::nullopt;
  const auto size = start ? parse_integer(words[1]) : std::nullopt;
  if (!size) refuse_element(expression);
  return {static_cast<Address>(*start), static_cast<Address>(*start + *size)};
}

AddressRange element_of_ctypes_array(Inspector& inspector, const FrameRef& frame,
                                     const std::string& expression) {
  const std::size_t open = expression.rfind('[');
  if (open == std::string::npos || !expression.ends_with(']')) refuse_element(expression);
  const std::string source = fmt::format(
      "(lambda c, a, i: '%d %d' % (c.addressof(a) + range(len(a))[i] * c.sizeof(a._type_), "
      "c.sizeof(a._type_)) if c and isinstance(a, c.Array) else '')"
      "(__import__('sys').modules.get('ctypes'), {}, {})",
      expression.substr(0, open), expression.substr(open + 1, expression.size() - open - 2));
  return range_in(inspector.evaluate(frame, source, true).text, expression);
}

}  // namespace

AddressRange bytes_of_element(Inferior& inferior, Inspector& inspector, const FrameRef& frame,
                              const std::string& expression) {
  const bool is_python = inferior.stack(frame.thread).frames.at(frame.index).python.has_value();
  Value value;
  try {
    value = inspector.evaluate(frame, expression, false);
  } catch (const WouldRunCode&) {
    if (!is_python) throw;
  }
  if (expression.starts_with("$cell(")) return range_in(value.text, "this cell");
  if (const std::optional<Elements>& elements = value.elements) {
    if (std::ranges::any_of(elements->shape, [](std::int64_t size) { return size != 1; }))
      refuse_element(expression);
    return {elements->start, elements->start + elements->size};
  }
  if (is_python) return element_of_ctypes_array(inspector, frame, expression);
  const std::optional<Address> start =
      inspector.evaluate(frame, fmt::format("(char*)&({})", expression), false).address;
  const std::optional<std::int64_t> size =
      parse_integer(inspector.evaluate(frame, fmt::format("sizeof({})", expression), false).text);
  if (!start || !size) refuse_element(expression);
  return {*start, *start + static_cast<Address>(*size)};
}

}  // namespace sonde
