#include "cc/shifts.h"

#include <fmt/format.h>

#include <cstdint>

#include "base/text.h"

namespace sonde::cc {
namespace {

constexpr int longest_look_back = 512;

// Whether this token and the next touch, and the next is `text`.
bool is_joined_to(const Tokens& tokens, std::size_t at, std::string_view text) {
  return tokens.is(at + 1, text) && tokens.end_offset(at) == tokens.offset(at + 1);
}

bool is_compound(const Tokens& tokens, std::size_t at) {
  return is_joined_to(tokens, at + 1, "=");
}

bool may_close_templates(const Tokens& tokens, std::size_t at) {
  int closed = 0;
  int open = 0;
  for (int steps = 0; --at < tokens.size() && !tokens.is(at, ";") && !tokens.opens(at); ++steps) {
    if (steps == longest_look_back) return true;
    if (tokens.partner(at) != Tokens::none) {
      at = tokens.partner(at);
    } else if (tokens.is(at, ">") && !tokens.is(at - 1, "-") && !is_joined_to(tokens, at, "=")) {
      ++closed;
    } else if (tokens.is(at, "<") && tokens.is_word(at - 1) && !is_joined_to(tokens, at, "<") &&
               !is_joined_to(tokens, at, "=") && closed-- == 0) {
      closed = 0;
      if (++open == 2 || is_joined_to(tokens, at - 1, "<")) return true;
    }
  }
  return false;
}

// A stream's operator may take any type, and so would take the inserted operand too.
bool may_write_to_stream(const Tokens& tokens, std::size_t at) {
  const auto is_sign = [&](std::size_t token) {
    const std::string_view text = tokens[token].text;
    return text.starts_with('"') || text == "cout" || text == "cerr" || text == "endl";
  };
  const auto ends = [&](std::size_t token) { return contains(";,{}", tokens[token].text); };
  for (std::size_t next = at; !ends(next) && !tokens.is(next, ")"); next = tokens.after(next)) {
    if (is_sign(next) || next - at > longest_look_back) return true;
  }
  for (std::size_t before = at; !ends(before) && !tokens.opens(before); --before) {
    if (is_sign(before) || at - before > longest_look_back) return true;
    if (tokens.partner(before) != Tokens::none) before = tokens.partner(before);
  }
  return false;
}

// Operands are promoted to at least 32 bits.
bool is_small_literal(const Tokens& tokens, std::size_t count) {
  if (tokens[count].kind != Token::Kind::literal || contains("+-*/%", tokens[count + 1].text))
    return false;
  std::string_view text = tokens[count].text;
  text = text.substr(0, text.find_last_not_of("uUlL") + 1);
  const std::uint64_t value = text.starts_with("0x")
                                  ? parse_hex(text).value_or(UINT64_MAX)
                                  : static_cast<std::uint64_t>(parse_integer(text).value_or(-1));
  return value < 32 || contains(text, "\"");
}

// The `<` that a `>` closes, or `none`.
std::size_t start_of_template_arguments(const Tokens& tokens, std::size_t close) {
  int depth = 0;
  for (std::size_t at = close; at < tokens.size() && !tokens.is(at, ";") && !tokens.opens(at);
       --at) {
    if (tokens.is(at, ">") && !tokens.is(at - 1, "-")) ++depth;
    if (tokens.is(at, "<") && --depth == 0) return at;
    if (tokens.partner(at) != Tokens::none) at = tokens.partner(at);
  }
  return Tokens::none;
}

// The first token of what is assigned to by the operator at `end`, or `none`.
std::size_t start_of_target(const Tokens& tokens, std::size_t end) {
  const auto is_keyword = [&](std::size_t at) {
    const std::string_view word = tokens[at].text;
    return word == "if" || word == "for" || word == "while" || word == "else" || word == "do" ||
           word == "return" || word == "constexpr" || word == "switch";
  };
  std::size_t first = end;
  while (first > 0) {
    const std::size_t last = first - 1;
    if (tokens.is(last, ")") || tokens.is(last, "]")) {
      if (tokens.partner(last) == Tokens::none) return Tokens::none;
      if (tokens.is(last, ")") && is_keyword(tokens.partner(last) - 1) && first != end &&
          !contains(".-[", tokens[first].text))
        break;
      first = tokens.partner(last);
    } else if ((tokens.is(last, ">") && tokens.is(last - 1, "-")) ||
               tokens.is_scope_operator(last - 1)) {
      first -= 2;
    } else if (tokens.is(last, ">")) {
      first = start_of_template_arguments(tokens, last);
      if (first == Tokens::none) return first;
    } else if (contains(".*+-", tokens[last].text) || (tokens.is_word(last) && !is_keyword(last))) {
      first = last;
    } else {
      break;
    }
  }
  return first != end ? first : Tokens::none;
}

bool may_have_effect(const Tokens& tokens, std::size_t first, std::size_t end) {
  for (std::size_t at = first; at < end; ++at) {
    const std::string_view text = tokens[at].text;
    const bool calls = text == "(" && at != first &&
                       (tokens.is_word(at - 1) || contains(">)]", tokens[at - 1].text));
    if (calls || text == "=" || (contains("+-", text) && is_joined_to(tokens, at, text)))
      return true;
  }
  return false;
}

}  // namespace

bool may_be_wide_shift(const Tokens& tokens, std::size_t at) {
  const std::string_view half = tokens[at].text;
  if ((half != "<" && half != ">") || !is_joined_to(tokens, at, half) || tokens.is(at + 2, half) ||
      tokens.is(at - 1, half))
    return false;
  const std::size_t count = at + (is_compound(tokens, at) ? 3 : 2);
  const bool is_fold = tokens.is(at - 1, ".") || tokens.is(count, ".");
  return !is_small_literal(tokens, count) && !is_fold && !tokens.is(at - 1, "operator") &&
         !(half == ">" && may_close_templates(tokens, at)) && !may_write_to_stream(tokens, at);
}

void ShiftRewriter::note_fields(std::size_t key) {
  const auto is_packed = [&](std::size_t first, std::size_t end) {
    while (first < end && !tokens_.is(first, "packed") && !tokens_.is(first, "__packed__")) ++first;
    return first < end;
  };
  std::size_t body = key;
  while (body < tokens_.size() && !contains("{;,>)", tokens_[body].text))
    body = tokens_.after(body);
  // A base class may have template arguments.
  if (!tokens_.is(key - 1, "<") && !tokens_.is(key - 1, ",")) {
    while (body < tokens_.size() && !contains("{;)", tokens_[body].text))
      body = tokens_.after(body);
  }
  if (!tokens_.is(body, "{") || !tokens_.opens(body)) return;
  const std::size_t end = tokens_.partner(body);
  const bool has_attribute = tokens_.is(end + 1, "__attribute__");
  const bool packs =
      is_packed(key, body) || (has_attribute && is_packed(end, tokens_.after(end + 2)));
  for (std::size_t at = body + 1; at < end; at = tokens_.after(at)) {
    const bool has_width = tokens_.is(at + 1, ":") && !tokens_.is_scope_operator(at + 1);
    const bool is_packed_itself =
        tokens_.is(at + 1, "__attribute__") && is_packed(at, tokens_.after(at + 2));
    if (tokens_.is_word(at) &&
        (has_width || is_packed_itself || (packs && contains(";,[", tokens_[at + 1].text))))
      fields_.insert(tokens_[at].text);
  }
}

bool ShiftRewriter::is_field(std::size_t name) {
  for (; read_ < tokens_.size(); ++read_) {
    if (tokens_.is(read_, "struct") || tokens_.is(read_, "class") || tokens_.is(read_, "union"))
      note_fields(read_);
  }
  while (tokens_.is(name, ")")) --name;
  while (tokens_.is(name, "]") && tokens_.partner(name) != Tokens::none)
    name = tokens_.partner(name) - 1;
  return fields_.contains(tokens_[name].text);
}

void ShiftRewriter::rewrite(std::size_t at) {
  if (!is_compound(tokens_, at))
    return edits_.insert_after(at + 1,
                               fmt::format(" ::sonde_cpu::Shift() {0}{0} ", tokens_[at].text));
  if (is_field(at - 1)) {
    const std::size_t first = start_of_target(tokens_, at);
    if (first == Tokens::none) return;
    const std::string target = edits_.spell(first, at);
    if (may_have_effect(tokens_, first, at)) {
      edits_.insert_before(first,
                           "::sonde_cpu::shifted_once([&](int __count) { return __count < 0 ? +(");
      edits_.insert_before(
          at, fmt::format(" &= 0) : +({0} {1}{1}= __count); }}) ", target, tokens_[at].text));
      return;
    }
    edits_.insert_before(at, fmt::format("= ::sonde_cpu::shifted_copy({}) ", target));
  }
  edits_.insert_after(at + 2, " ::sonde_cpu::Shift() = ");
}

}  // namespace sonde::cc
