#include "cc/faulty_templates.h"

#include <set>
#include <vector>

#include "base/text.h"
#include "cc/edits.h"
#include "cc/outline.h"
#include "cc/refusals.h"
#include "cc/tokens.h"

namespace sonde::cc {
namespace {

using Places = std::set<std::string>;

// As "a.cu:7", but for errors in an instantiation.
Places places_of_errors(std::string_view diagnostics) {
  const std::string plain = without_colour(diagnostics);
  Places places;
  bool is_instantiating = false;
  for (const std::string_view line : split(plain, '\n')) {
    if (line.starts_with(' ')) continue;
    if (contains(line, ": In ")) is_instantiating = contains(line, ": In instantiation of");
    const std::size_t end = line.find(": error: ");
    if (end != std::string_view::npos && end > 0 && !is_instantiating)
      places.emplace(line.substr(0, line.rfind(':', end - 1)));
  }
  return places;
}

bool has_error(const Tokens& tokens, const Declaration& function, const Places& errors) {
  for (std::size_t at = function.body; at < function.end; ++at) {
    const bool starts_line = at == function.body || tokens[at].line != tokens[at - 1].line;
    if (starts_line && errors.contains(tokens.place(at))) return true;
  }
  return false;
}

bool empty_faulty_bodies(const Tokens& tokens, const std::vector<Declaration>& scope,
                         bool is_in_template, const Places& errors, Edits& edits) {
  bool has_emptied = false;
  for (const Declaration& one : scope) {
    const bool is_template = is_in_template || tokens.is(one.first, "template");
    if (empty_faulty_bodies(tokens, one.members, is_template, errors, edits)) has_emptied = true;
    if (one.kind != Declaration::Kind::function || !is_template ||
        space_of(tokens, one) != Space::device || !has_error(tokens, one, errors))
      continue;
    edits.replace_all(one.body, one.end,
                      "{ ::sonde_cpu_faulty_template(); __builtin_unreachable(); }");
    has_emptied = true;
  }
  return has_emptied;
}

}  // namespace

std::optional<std::string> without_faulty_templates(std::string_view preprocessed,
                                                    std::string_view diagnostics) {
  const Tokens tokens(preprocessed);
  Edits edits(tokens);
  if (!empty_faulty_bodies(tokens, outline(tokens), false, places_of_errors(diagnostics), edits))
    return std::nullopt;
  return edits.apply();
}

}  // namespace sonde::cc
