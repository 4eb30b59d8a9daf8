#include "cc/dynamic_shared.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace sonde::cc {
namespace {

// The end of the innermost braces around a token.
std::size_t end_of_braces(const Tokens& tokens, std::size_t at) {
  while (at < tokens.size() && !tokens.is(at, "}")) at = tokens.after(at);
  return at;
}

// Whether this use of a name declares another variable, as in `int name;` or `float* name`.
bool declares_another(const Tokens& tokens, std::size_t at) {
  std::size_t type = at - 1;
  while (tokens.is(type, "*") || tokens.is(type, "&")) --type;
  const bool follows_type = tokens.is_word(type) && !tokens.is(type, "return") &&
                            !tokens.is(type, "else") && !tokens.is(type, "sizeof");
  return follows_type && (type == at - 1 || contains("=,;)", tokens[at + 1].text));
}

// `&name`, `cast<T&>(name)` or `(T&)name`, with any parentheses around the name.
bool needs_whole_array(const Tokens& tokens, std::size_t at) {
  std::size_t before = at - 1;
  std::size_t after = at + 1;
  for (; tokens.is(before, "(") && tokens.is(after, ")"); --before) ++after;
  if (tokens.is(after, "[") || (tokens.is(after, "-") && tokens.is(after + 1, ">"))) {
    // The index may follow the cast, as in `cast<T(&)[8]>(name)[i]`.
    if (!tokens.is(before, ">") || before == at - 1) return false;
  }
  if (tokens.is(before, "&")) {
    // Not `a && name`, nor a lambda's capture.
    std::size_t open = before;
    while (open < tokens.size() && !tokens.opens(open) && !tokens.is(open, ";"))
      open = std::min(open, tokens.partner(open)) - 1;
    return !tokens.is(before - 1, "&") && !tokens.is(open, "[");
  }
  if (!tokens.is(before, ">") && !tokens.is(before, ")")) return false;
  // A reference to an array is `T(&)[8]`.
  std::size_t last = before - 1;
  while (tokens.is(last, "]") && tokens.partner(last) != Tokens::none)
    last = tokens.partner(last) - 1;
  return tokens.is(last != before - 1 ? last - 1 : last, "&");
}

void keep_uses_as_array(const Tokens& tokens, const std::vector<Declaration>& declarations,
                        std::size_t name, Edits& edits) {
  const Declaration* home = declaration_at(declarations, name);
  const bool is_local = home != nullptr && home->kind == Declaration::Kind::function;
  const std::size_t end = is_local ? end_of_braces(tokens, name) : tokens.size();
  for (std::size_t at = name + 1; at < end; ++at) {
    if (!tokens.is(at, tokens[name].text)) continue;
    const Declaration* function = declaration_at(declarations, at);
    if (function == nullptr || function->kind != Declaration::Kind::function) continue;
    if (declares_another(tokens, at)) {
      at = at < function->body ? function->end - 1 : end_of_braces(tokens, at);
    } else if (needs_whole_array(tokens, at) &&
               (is_local || space_of(tokens, *function) != Space::host)) {
      edits.replace(at, fmt::format(" ::sonde_cpu::whole_array({})", tokens[at].text));
    }
  }
}

}  // namespace

void point_at_dynamic_memory(const Tokens& tokens, const std::vector<Declaration>& declarations,
                             std::size_t name, std::size_t end, Edits& edits) {
  const std::string_view spelling = tokens[name].text;
  if (!tokens.is(name + 1, "[")) {
    edits.replace(name, fmt::format("&{}", spelling));
    return edits.insert_before(
        end, fmt::format(" = *(__typeof__(&{}))sonde_cpu_dynamic_shared", spelling));
  }
  const bool has_rows = tokens.is(tokens.after(name + 1), "[");
  edits.replace(name,
                fmt::format("{}*const {}{}", has_rows ? "(" : "", spelling, has_rows ? ")" : ""));
  edits.erase(name + 1, tokens.after(name + 1));
  edits.insert_before(end, fmt::format(" = (__typeof__(&*{}))sonde_cpu_dynamic_shared", spelling));
  keep_uses_as_array(tokens, declarations, name, edits);
}

}  // namespace sonde::cc
