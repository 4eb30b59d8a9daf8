// A tool's result, kept small enough for a model's context.
#pragma once

#include <string>
#include <vector>

#include "frontends/mcp/output_tail.h"
#include "frontends/mcp/transport.h"

namespace sonde::mcp {

constexpr std::size_t longest_list = 50;

// NOLINTNEXTLINE(bugprone-exception-escape): it takes Json's destructor for one that throws
struct Answer {
  Json fields = Json::object();
  std::vector<std::string> cuts;  // what was left out, in words
  std::string png;

  void add_output(const OutputTail::Text& output);
  // Keeps one page of a list, from `start` on.
  void add_page(const char* name, const Json& list, std::size_t start);
  void note_page(const char* name, std::size_t start, std::size_t count, std::size_t total);
};

// The protocol's CallToolResult. Long lists and texts are shortened, and "cut" names each of them.
Json tool_result(const Answer& answer);
Json tool_error(const std::string& message);

}  // namespace sonde::mcp
