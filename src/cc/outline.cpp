#include "cc/outline.h"

#include <algorithm>

#include "base/text.h"

namespace sonde::cc {
namespace {

bool takes_parentheses(std::string_view word) {
  return word == "__attribute__" || word == "__attribute" || word == "alignas" ||
         word == "decltype" || word == "__typeof__" || word == "__declspec";
}

bool is_class_key(std::string_view word) {
  return word == "class" || word == "struct" || word == "union";
}

bool is_access_label(const Tokens& tokens, std::size_t at) {
  return (tokens.is(at, "public") || tokens.is(at, "private") || tokens.is(at, "protected")) &&
         tokens.is(at + 1, ":");
}

std::vector<Declaration> read_scope(const Tokens& tokens, std::size_t first, std::size_t end);

// What has been seen of a declaration before its brace.
struct Head {
  bool is_namespace = false;
  bool is_class = false;
  bool has_parameters = false;
  bool has_colon = false;  // base classes, or a constructor's initialisers
  bool has_initialiser = false;
};

// Notes the token at `at`, and returns the next one to look at.
std::size_t read_head(const Tokens& tokens, std::size_t at, Head& head) {
  const std::string_view text = tokens[at].text;
  if (tokens.is_scope_operator(at)) return at + 2;
  if (tokens.is_word(at) && tokens.is(at + 1, "<") && text != "operator" && !head.has_initialiser) {
    const std::size_t close = closing_angle(tokens, at + 1);
    if (close != Tokens::none) return close + 1;
  }
  if (text == "operator") {
    while (at < tokens.size() && !tokens.is(at, "(") && !tokens.is(at, ";")) ++at;
    return at;
  }
  if (text == "namespace" ||
      (text == "extern" && tokens[at + 1].kind == Token::Kind::literal && tokens.is(at + 2, "{")))
    head.is_namespace = true;
  if (is_class_key(text) && !tokens.is(at - 1, "enum")) head.is_class = true;
  if (text == ":") head.has_colon = true;
  if (text == "=") head.has_initialiser = true;
  if (text == "(" && !takes_parentheses(tokens[at - 1].text) && !head.has_colon &&
      !head.is_namespace)
    head.has_parameters = true;
  return tokens.after(at);
}

Declaration read_declaration(const Tokens& tokens, std::size_t first, std::size_t end) {
  Declaration declaration = {.first = first};
  Head head;
  std::size_t at = first;
  while (at < end && !tokens.is(at, ";")) {
    if (!tokens.is(at, "{") || !tokens.opens(at) || head.has_initialiser) {
      at = read_head(tokens, at, head);
      continue;
    }
    const bool initialises_member =
        head.has_parameters && head.has_colon && (tokens.is_word(at - 1) || tokens.is(at - 1, ">"));
    const bool is_function = head.has_parameters && !initialises_member;
    if (is_function || head.is_namespace ||
        (head.is_class && !head.has_parameters && declaration.body == Tokens::none)) {
      declaration.kind = is_function ? Declaration::Kind::function : Declaration::Kind::scope;
      declaration.body = at;
      if (!is_function) declaration.members = read_scope(tokens, at + 1, tokens.partner(at));
      if (is_function || head.is_namespace) {
        declaration.end = tokens.after(at);
        return declaration;
      }
    }
    at = tokens.after(at);
  }
  declaration.end = std::min(at + 1, end);
  return declaration;
}

std::vector<Declaration> read_scope(const Tokens& tokens, std::size_t first, std::size_t end) {
  std::vector<Declaration> declarations;
  for (std::size_t at = first; at < end; at = declarations.back().end) {
    if (tokens[at].kind == Token::Kind::directive) {
      declarations.push_back({.first = at, .end = at + 1});
    } else if (is_access_label(tokens, at)) {
      declarations.push_back({.first = at, .end = at + 2});
    } else {
      declarations.push_back(read_declaration(tokens, at, end));
    }
  }
  return declarations;
}

}  // namespace

std::vector<Declaration> outline(const Tokens& tokens) {
  return read_scope(tokens, 0, tokens.size());
}

Space space_of(const Tokens& tokens, const Declaration& declaration) {
  bool host = false;
  bool device = false;
  for (std::size_t at = declaration.first; at < std::min(declaration.body, declaration.end);
       at = tokens.after(at)) {
    const std::string_view text = tokens[at].text;
    host = host || text == "__host__";
    device = device || text == "__device__" || text == "__global__" || text == "__constant__";
  }
  if (!device) return Space::host;
  return host ? Space::both : Space::device;
}

const Declaration* declaration_at(const std::vector<Declaration>& declarations, std::size_t token) {
  const auto found = std::ranges::upper_bound(declarations, token, {}, &Declaration::end);
  if (found == declarations.end() || found->first > token) return nullptr;
  const Declaration* inner = declaration_at(found->members, token);
  return inner != nullptr ? inner : &*found;
}

std::size_t declared_name(const Tokens& tokens, std::size_t qualifier) {
  std::size_t name = Tokens::none;
  for (std::size_t at = qualifier + 1; at < tokens.size(); at = tokens.after(at)) {
    const std::string_view text = tokens[at].text;
    if (text == "__attribute__" || text == "alignas" || text == "decltype") {
      ++at;
    } else if (text == "<" && closing_angle(tokens, at) != Tokens::none) {
      at = closing_angle(tokens, at);
    } else if (tokens.is_word(at)) {
      name = at;
    } else if (contains("([{=,;", text)) {
      break;
    }
  }
  return name;
}

std::size_t closing_angle(const Tokens& tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t at = open; at < tokens.size(); at = tokens.after(at)) {
    const std::string_view text = tokens[at].text;
    if (text == ";" || (tokens.partner(at) != Tokens::none && !tokens.opens(at))) break;
    // A body after a parameter list: an earlier `<` was a comparison.
    if (text == "{" && !tokens.is(at - 1, ">") &&
        (!tokens.is_word(at - 1) || tokens.is(at - 1, "const") || tokens.is(at - 1, "noexcept")))
      break;
    if (text == "<" && (tokens.is(at + 1, "<") || tokens.is(at + 1, "="))) {
      ++at;
    } else if (text == "<") {
      ++depth;
    } else if (text == ">" && !tokens.is(at - 1, "-") && --depth == 0) {
      return at;
    }
  }
  return Tokens::none;
}

}  // namespace sonde::cc
