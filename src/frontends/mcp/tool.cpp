#include "frontends/mcp/tool.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "base/text.h"

namespace sonde::mcp {
namespace {

constexpr int most_seconds = 86'400;

bool is_text(const Json& value) {
  return value.is_string() && value.get_ref<const std::string&>().find('\0') == std::string::npos;
}

bool is_count(const Json& value) {
  return value.is_number_unsigned() && value <= INT_MAX;
}

struct TypeRule {
  Json schema;
  const char* in_words;
  bool (*accepts)(const Json&);
};

TypeRule rule_for(Parameter::Type type) {
  const Json text = {{"type", "string"}};
  const Json count = {{"type", "integer"}, {"minimum", 0}};
  switch (type) {
    case Parameter::Type::text:
      return {text, "a string with no NUL in it", is_text};
    case Parameter::Type::texts:
      return {{{"type", "array"}, {"items", text}}, "a list of strings", [](const Json& value) {
                return value.is_array() && std::all_of(value.begin(), value.end(), is_text);
              }};
    case Parameter::Type::text_map:
      return {{{"type", "object"}, {"additionalProperties", text}},
              "an object whose values are strings",
              [](const Json& value) {
                return value.is_object() && std::all_of(value.begin(), value.end(), is_text);
              }};
    case Parameter::Type::count:
      return {count, "a whole number from 0 to 2147483647", is_count};
    case Parameter::Type::counts:
      return {{{"type", "array"}, {"items", count}},
              "a list of whole numbers, each 0 or more",
              [](const Json& value) {
                return value.is_array() && std::all_of(value.begin(), value.end(), is_count);
              }};
    case Parameter::Type::seconds:
      return {{{"type", "number"}, {"exclusiveMinimum", 0}, {"maximum", most_seconds}},
              "a number of seconds above 0, up to 86400",
              [](const Json& value) {
                return value.is_number() && value > 0 && value <= most_seconds;
              }};
    case Parameter::Type::flag:
      break;
  }
  return {
      {{"type", "boolean"}}, "true or false", [](const Json& value) { return value.is_boolean(); }};
}

void check_value(const Parameter& parameter, const Json& value) {
  const TypeRule rule = rule_for(parameter.type);
  if (!rule.accepts(value))
    throw Error(ErrorCode::usage, fmt::format("\"{}\" must be {}", parameter.name, rule.in_words));
  if (parameter.choices.empty()) return;
  const std::vector<std::string_view> choices = split(parameter.choices, ' ');
  if (std::ranges::count(choices, value.get<std::string>()) > 0) return;
  throw Error(ErrorCode::usage,
              fmt::format("\"{}\" must be one of {}", parameter.name, fmt::join(choices, ", ")));
}

}  // namespace

Json Tool::describe() const {
  Json schema = {
      {"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
  for (const Parameter& parameter : parameters) {
    Json property = rule_for(parameter.type).schema;
    property["description"] = parameter.description;
    if (!parameter.choices.empty()) property["enum"] = split(parameter.choices, ' ');
    schema["properties"][parameter.name] = std::move(property);
    if (parameter.required) schema["required"].push_back(parameter.name);
  }
  return {{"name", name},
          {"description", description},
          {"inputSchema", std::move(schema)},
          {"annotations", {{"readOnlyHint", only_reads}}}};
}

Json Tool::check(const Json& arguments) const {
  if (!arguments.is_object() && !arguments.is_null())
    throw Error(ErrorCode::usage, "\"arguments\" must be an object");
  std::vector<std::string_view> names;
  Json given = Json::object();
  for (const Parameter& parameter : parameters) {
    names.emplace_back(parameter.name);
    if (!arguments.contains(parameter.name) || arguments[parameter.name].is_null()) continue;
    check_value(parameter, arguments[parameter.name]);
    given[parameter.name] = arguments[parameter.name];
  }
  for (const auto& item : arguments.items()) {
    if (std::ranges::count(names, item.key()) > 0) continue;
    throw Error(
        ErrorCode::usage, fmt::format("`{}` has no argument \"{}\"", name, item.key()),
        names.empty() ? "It takes none." : fmt::format("It takes {}.", fmt::join(names, ", ")));
  }
  for (const Parameter& parameter : parameters) {
    if (!parameter.required || given.contains(parameter.name)) continue;
    throw Error(ErrorCode::usage, fmt::format("`{}` needs \"{}\"", name, parameter.name),
                parameter.description);
  }
  return given;
}

TimeLimit time_limit_in(const Json& arguments) {
  const std::chrono::duration<double> seconds(arguments.value("timeout", 30.0));
  return {std::chrono::ceil<std::chrono::milliseconds>(seconds),
          !arguments.value("leave_running", false)};
}

}  // namespace sonde::mcp
