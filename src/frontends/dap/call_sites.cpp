#include "frontends/dap/call_sites.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace sonde::dap {
namespace {

constexpr std::string_view keywords =
    " alignof and assert await case catch const_cast decltype del dynamic_cast elif else except "
    "for from if import in is lambda not or raise reinterpret_cast return sizeof static_cast "
    "switch throw while with yield ";

bool is_name_byte(unsigned char byte) {
  return std::isalnum(byte) != 0 || byte == '_' || byte >= 0x80;
}

std::string_view last_name(std::string_view text) {
  const auto outside = std::find_if_not(text.rbegin(), text.rend(), is_name_byte);
  return text.substr(static_cast<std::size_t>(text.rend() - outside));
}

// Drops template arguments and a kernel's <<<...>>>. Empty if a bracket was a comparison.
std::string_view without_angle_brackets(std::string_view text) {
  int depth = 0;
  while (!text.empty() && (depth > 0 || text.back() == '>' || text.back() == ' ')) {
    if (text.back() == '>' && !text.ends_with("->")) ++depth;
    if (text.back() == '<') --depth;
    text.remove_suffix(1);
  }
  return text;
}

CallSite callee_before(std::string_view text, bool python) {
  if (!python && text.ends_with('>')) text = without_angle_brackets(text);
  while (text.ends_with(' ')) text.remove_suffix(1);
  const std::string name(last_name(text));
  const std::size_t offset = text.size() - name.size();
  const std::string_view before = last_name(trim(text.substr(0, offset)));
  const bool defines = python && (before == "def" || before == "class");
  if (defines || contains(keywords, " " + name + " ")) return {};
  std::size_t start = offset;
  while (start > 0 && (text[start - 1] == '.' || is_name_byte(text[start - 1]))) --start;
  return {name, offset, std::string(text.substr(start))};
}

std::size_t end_of_string(std::string_view line, std::size_t start) {
  std::size_t at = start + 1;
  while (at < line.size() && line[at] != line[start]) at += line[at] == '\\' ? 2 : 1;
  return at;
}

}  // namespace

std::vector<CallSite> find_call_sites(std::string_view line, bool python) {
  std::vector<CallSite> open;
  std::vector<CallSite> sites;
  const auto close = [&] {
    if (!open.back().name.empty()) sites.push_back(open.back());
    open.pop_back();
  };
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line.substr(at).starts_with(python ? "#" : "//")) break;
    if (line[at] == '"' || line[at] == '\'') {
      at = end_of_string(line, at);
    } else if (line[at] == '(') {
      open.push_back(callee_before(line.substr(0, at), python));
    } else if (line[at] == ')' && !open.empty()) {
      close();
    }
  }
  while (!open.empty()) close();
  return sites;
}

bool is_entered_by(std::string_view function, std::string_view name) {
  constexpr std::string_view constructor = ".__init__";
  if (function.ends_with(constructor) && name != "__init__") {
    function.remove_suffix(constructor.size());
  }
  return last_name(without_angle_brackets(function)) == name;
}

}  // namespace sonde::dap
