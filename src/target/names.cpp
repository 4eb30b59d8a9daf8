#include "target/names.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "base/text.h"

namespace sonde {
namespace {

constexpr std::size_t npos = std::string_view::npos;

void erase_all(std::string& text, std::string_view part) {
  for (std::size_t at = text.find(part); at != npos; at = text.find(part, at)) {
    text.erase(at, part.size());
  }
}

// Calls `visit(index, depth)` for each character, with its depth in brackets. A bracket counts as
// inside. The symbols of an operator's name are no brackets.
template <class Visit>
void walk_brackets(std::string_view name, Visit visit) {
  int depth = 0;
  std::size_t operator_end = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name.substr(i).starts_with("operator")) {
      const std::size_t symbols = i + 8;
      const bool paired = name.substr(symbols).starts_with("()");
      operator_end = paired ? symbols + 2 : name.find_first_not_of("<>=-[]", symbols);
    }
    const bool literal = i < operator_end;
    if (!literal && contains("<({", name.substr(i, 1))) ++depth;
    visit(i, depth);
    if (!literal && contains(">)}", name.substr(i, 1)) && depth > 0) --depth;
  }
}

std::string_view without_parameters(std::string_view name) {
  int depth = 0;
  for (std::size_t i = name.rfind(')') + 1; i-- > 0;) {
    if (name[i] == ')') ++depth;
    if (name[i] == '(' && --depth == 0) return name.substr(0, i);
  }
  return name;
}

// Only a template's symbol has a return type.
std::string_view without_return_type(std::string_view name) {
  if (!name.ends_with('>')) return name;
  std::size_t start = 0;
  bool in_operator = false;
  walk_brackets(name, [&](std::size_t i, int depth) {
    if (depth != 0) return;
    in_operator = in_operator || name.substr(i).starts_with("operator");
    if (name[i] == ' ' && !in_operator && !name.substr(i).starts_with(" const::")) start = i + 1;
  });
  return name.substr(start);
}

std::string without_template_arguments(std::string_view name) {
  std::string plain;
  walk_brackets(name, [&](std::size_t i, int depth) {
    if (depth == 0) plain += name[i];
  });
  return plain;
}

// "f(int)::{lambda(int)#1}::operator()" becomes "f::{lambda#1}".
std::string with_short_lambdas(std::string_view name) {
  std::string brief;
  int dropped_from = 0;  // the depth of the list of parameters that is being passed over
  walk_brackets(name, [&](std::size_t i, int depth) {
    const bool opens = name[i] == '(' && (depth == 1 || name.substr(0, i).ends_with("{lambda"));
    if (dropped_from == 0 && opens) dropped_from = depth;
    if (dropped_from == 0) brief += name[i];
    if (name[i] == ')' && depth == dropped_from) dropped_from = 0;
  });
  for (const auto& [lengthy, with] :
       {std::pair(" const::", "::"), std::pair("}::operator()", "}")}) {
    for (std::size_t at = 0; (at = brief.find(lengthy, at)) != npos;)
      brief.replace(at, std::string_view(lengthy).size(), with);
  }
  return brief;
}

std::string without_spaces(std::string_view text) {
  std::string result(text);
  std::erase(result, ' ');
  return result;
}

}  // namespace

std::string function_name(std::string_view symbol) {
  std::string bare(symbol.substr(0, symbol.find_first_of(".@", 1)));
  // gfortran's "__grid_MOD_fill" is fill, in the module grid.
  if (const std::size_t mark = bare.find("_MOD_");
      bare.starts_with("__") && mark != npos && mark > 2)
    return bare.substr(2, mark - 2) + "::" + bare.substr(mark + 5);
  if (!bare.starts_with("_Z")) return bare;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(bare.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (!demangled) return bare;
  std::string name = demangled.get();
  erase_all(name, "(anonymous namespace)::");
  erase_all(name, "[abi:cxx11]");
  // Rust ends each name with a hash: "::h" and sixteen digits.
  const std::size_t hash = name.rfind("::h");
  if (hash != npos && name.size() - hash == 19 && parse_hex(name.substr(hash + 3)))
    name.resize(hash);
  const std::string_view plain = without_return_type(without_parameters(name));
  return contains(plain, "{lambda(") ? with_short_lambdas(plain) : std::string(plain);
}

std::string_view unqualified_name(std::string_view name) {
  std::size_t start = 0;
  std::size_t end = npos;
  walk_brackets(name, [&](std::size_t i, int depth) {
    if (depth == 0 && name.substr(i).starts_with("::")) {
      start = i + 2;
      end = npos;
    } else if (depth > 0 && end == npos) {
      end = i;
    }
  });
  return name.substr(start, end == npos ? npos : end - start);
}

bool name_matches(std::string_view name, std::string_view pattern, bool whole) {
  const std::string wanted = without_spaces(pattern);
  const bool has_arguments = without_template_arguments(pattern) != pattern;
  const std::string actual =
      without_spaces(has_arguments ? std::string(name) : without_template_arguments(name));
  if (wanted.starts_with("::")) return actual == wanted.substr(2);
  return actual == wanted || (!whole && actual.ends_with("::" + wanted));
}

}  // namespace sonde
