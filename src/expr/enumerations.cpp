#include "expr/enumerations.h"

#include <dwarf.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/source_paths.h"
#include "base/text.h"
#include "expr/overloads.h"
#include "target/workspace.h"
#include "values/dies.h"

namespace sonde::expr {
namespace {

// From the line before the declaration's, where `enum` may stand alone.
std::string source_around(Dwarf_Die die) {
  const char* file = declaring_file(die);
  Dwarf_Die unit;
  int line = 0;
  if (file == nullptr || dwarf_decl_line(&die, &line) != 0 ||
      dwarf_diecu(&die, &unit, nullptr, nullptr) == nullptr)
    return "";
  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attribute));
  const std::string path =
      relocated_source(source_in_workspace(absolute_path(file, folder != nullptr ? folder : "")));
  const std::string text = is_regular_file(path) ? read_file(path).value_or("") : "";
  std::size_t start = 0;
  for (int passed = 2; passed < line && start < text.size(); ++passed)
    start = std::min(text.find('\n', start), text.size() - 1) + 1;
  constexpr std::size_t longest_head = 4096;
  return text.substr(start, longest_head);
}

// Words, "::" and single signs, with no comments.
std::vector<std::string_view> tokens_in(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!(text = trim(text)).empty()) {
    std::size_t length = text.starts_with("::") ? 2 : 1;
    while (is_in_word(text[0]) && length < text.size() && is_in_word(text[length])) ++length;
    if (text.starts_with("//")) {
      length = text.find('\n');
    } else if (text.starts_with("/*")) {
      length = std::min(text.find("*/"), text.size()) + 2;
    } else {
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return tokens;
}

}  // namespace

bool has_fixed_type(Dwarf_Die enumeration) {
  const std::string_view name = values::name_of(enumeration);
  Dwarf_Die child;
  const std::string_view first_enumerator =
      dwarf_child(&enumeration, &child) == 0 ? values::name_of(child) : "";
  const std::string text = source_around(enumeration);
  const std::vector<std::string_view> tokens = tokens_in(text);
  for (auto start = tokens.begin(); start != tokens.end(); ++start) {
    if (*start != "enum") continue;
    const auto end = std::find_if(start, tokens.end(),
                                  [](std::string_view each) { return each == "{" || each == ";"; });
    if (tokens.end() - end < 2) return false;
    const auto colon = std::find(start, end, ":");
    if ((*end == "{" && end[1] == first_enumerator) || colon[-1] == name) return colon != end;
  }
  return false;
}

}  // namespace sonde::expr
