// A tool is one function and one row. The row gives the client its schema, and checks each call.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontends/mcp/debugger.h"

namespace sonde::mcp {

struct Parameter {
  enum class Type { text, texts, text_map, count, counts, seconds, flag };

  const char* name;
  Type type;
  const char* description;
  bool required = false;
  std::string_view choices;  // for a text, with spaces between
};

struct Tool {
  const char* name;
  const char* description;
  std::vector<Parameter> parameters;
  // The arguments have been checked against the parameters, and none is null.
  Answer (*run)(Debugger& debugger, const Json& arguments);
  bool only_reads = false;

  // The protocol's Tool.
  [[nodiscard]] Json describe() const;
  // Returns the arguments without those that are null. Throws ErrorCode::usage.
  [[nodiscard]] Json check(const Json& arguments) const;
};

// Starting, running and ending a program.
std::vector<Tool> control_tools();
// Looking at it.
std::vector<Tool> inspection_tools();

constexpr Parameter timeout_parameter = {"timeout", Parameter::Type::seconds,
                                         "The time limit, in seconds. Default: 30."};
TimeLimit time_limit_in(const Json& arguments);

}  // namespace sonde::mcp
