#include "values/user_formatters.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "values/scalars.h"
#include "values/shown.h"

namespace sonde::values {
namespace {

struct Rule {
  std::string form;  // "text", "items" or "array"
  std::string rest;
};

std::map<std::string, Rule>& rules() {
  static std::map<std::string, Rule> by_template;
  return by_template;
}

// "a.b" or "a->b"
Object member_at(Object object, std::string_view path) {
  while (!(path = trim(path)).empty()) {
    const std::size_t end = std::min(path.find_first_of(".-"), path.size());
    if (object.type.kind() == Type::Kind::pointer) object = object.target();
    const std::optional<Object> member = object.member(trim(path.substr(0, end)));
    if (!member) {
      throw Error(ErrorCode::evaluation,
                  fmt::format("its formatter names {}, which is no member", path.substr(0, end)));
    }
    object = *member;
    path.remove_prefix(std::min(path.find_first_not_of(".->", end), path.size()));
  }
  return object;
}

std::vector<std::int64_t> numbers_in(const Object& object, std::string_view list) {
  std::vector<std::int64_t> numbers;
  for (const std::string_view each : split(list, ',')) {
    const std::optional<std::int64_t> literal = parse_integer(trim(each));
    numbers.push_back(literal ? *literal
                              : static_cast<std::int64_t>(member_at(object, each).number()));
  }
  return numbers;
}

// Of a pointer, an array, a smart pointer or a container.
Object first_element(const Object& data) {
  if (data.type.kind() == Type::Kind::pointer) return data.at(data.number(), data.type.target());
  if (data.type.kind() == Type::Kind::array) return data.at(data.address, data.type.target());
  const Contents contents = contents_of(data);
  if (contents.pointee) return *contents.pointee;
  if (contents.count == 0) throw Error(ErrorCode::evaluation, "it has no elements");
  return contents.elements(0, 1).front().value;
}

std::string filled_in(const Object& object, std::string_view pattern) {
  // A pattern can lead back to its own type through a pointer.
  static int depth = 0;
  std::string text;
  for (std::size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
    const std::size_t close = pattern.find('}', open);
    const Object member = member_at(object, pattern.substr(open + 1, close - open - 1));
    text += pattern.substr(0, open);
    text += ++depth < 4 ? text_of(member) : "...";
    --depth;
    pattern.remove_prefix(close + 1);
  }
  return text.append(pattern);
}

bool is_well_formed(const Rule& rule) {
  if (rule.form == "text") {
    const std::size_t open = rule.rest.rfind('{');
    return open == std::string::npos || rule.rest.find('}', open) != std::string::npos;
  }
  return (rule.form == "items" || rule.form == "array") && !rule.rest.starts_with('[') &&
         contains(rule.rest, "[") && rule.rest.ends_with(']');
}

}  // namespace

std::size_t load_formatters(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw system_error("can't read " + path);
  std::map<std::string, Rule> found;
  int number = 0;
  for (std::string whole; std::getline(file, whole);) {
    const std::string_view line = trim(whole);
    if (++number == 1 && line == "sonde formatters 1") continue;
    if (number == 1) {
      throw Error(ErrorCode::usage, path + " is not a file of formatters that this Sonde can read",
                  "Its first line must be: sonde formatters 1");
    }
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t equals = std::min(line.find('='), line.size() - 1);
    const std::string_view right = trim(line.substr(equals + 1));
    const std::size_t space = std::min(right.find(' '), right.size());
    const Rule rule{std::string(right.substr(0, space)), std::string(trim(right.substr(space)))};
    if (equals == 0 || !is_well_formed(rule)) {
      throw Error(
          ErrorCode::usage, fmt::format("{}:{} is not a formatter", path, number),
          "Write TYPE = text PATTERN, TYPE = items DATA[COUNT] or TYPE = array DATA[SIZE, ...].");
    }
    found[std::string(trim(line.substr(0, equals)))] = rule;
  }
  for (const auto& [name, rule] : found) rules()[name] = rule;
  return found.size();
}

bool has_user_formatter(const Type& type) {
  return !rules().empty() && rules().contains(type.template_name());
}

Contents by_user_formatter(const Object& object) {
  const Rule& rule = rules().at(object.type.template_name());
  if (rule.form == "text") return {.text = filled_in(object, rule.rest)};
  // DATA[SIZES], then perhaps [STRIDES].
  const std::vector<std::string_view> parts = split(rule.rest, '[');
  const auto numbers = [&](std::size_t i) {
    return numbers_in(object, parts[i].substr(0, parts[i].find(']')));
  };
  const Object first = first_element(member_at(object, parts[0]));
  if (rule.form == "items") return contiguous(first, numbers(1).front());
  const std::optional<ElementType> element = element_type_of(first.type);
  if (!element) throw Error(ErrorCode::evaluation, "its formatter's elements are not numbers");
  Array array = dense_array(*element, numbers(1), first.address);
  if (parts.size() > 2) {
    array.strides = numbers(2);
    if (array.strides.size() != array.shape.size()) {
      throw Error(ErrorCode::evaluation, "its formatter needs one stride for each size");
    }
    for (std::int64_t& stride : array.strides) stride *= static_cast<std::int64_t>(element->size);
  }
  return {.form = Contents::Form::array, .array = array};
}

}  // namespace sonde::values
