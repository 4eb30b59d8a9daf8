#include "cc/shifts.h"

#include <fmt/core.h>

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

}  // namespace

bool is_variable_shift(const Tokens& tokens, std::size_t at) {
  const std::string_view half = tokens[at].text;
  if ((half != "<" && half != ">") || !is_joined_to(tokens, at, half) || tokens.is(at + 2, half) ||
      tokens.is(at - 1, half))
    return false;
  const std::size_t count = at + (is_compound(tokens, at) ? 3 : 2);
  const bool is_literal =
      tokens[count].kind == Token::Kind::literal && !contains("+-*/%", tokens[count + 1].text);
  const bool is_fold = tokens.is(at - 1, ".") || tokens.is(count, ".");
  // A member may be a bit-field, to which no reference binds.
  const bool assigns_member =
      is_compound(tokens, at) && tokens.is_word(at - 1) && contains(".>", tokens[at - 2].text);
  return !is_literal && !is_fold && !assigns_member && !tokens.is(at - 1, "operator") &&
         !(half == ">" && may_close_templates(tokens, at)) && !may_write_to_stream(tokens, at);
}

void rewrite_shift(const Tokens& tokens, std::size_t at, Edits& edits) {
  if (is_compound(tokens, at)) return edits.insert_after(at + 2, " ::sonde_cpu::Shift() = ");
  edits.insert_after(at + 1, fmt::format(" ::sonde_cpu::Shift() {0}{0} ", tokens[at].text));
}

}  // namespace sonde::cc
