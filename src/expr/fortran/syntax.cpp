#include "expr/fortran/syntax.h"

#include <fmt/format.h>

#include <array>
#include <cctype>

#include "base/text.h"

namespace sonde::expr::fortran {
namespace {

using Kind = Node::Kind;

constexpr std::size_t longest_expression = 4000;
constexpr int deepest_brackets = 100;

// From the loosest to the tightest. `.not.` and a sign come in front of their level's operands.
constexpr std::array<std::string_view, 8> operator_levels = {
    ".eqv. .neqv.", ".or.", ".and.", "", "== /= <= >= < >", "//", "+ -", "* /"};
constexpr std::size_t level_of_not = 3;
constexpr std::size_t level_of_signs = 6;

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source) { advance(); }

  Node statement() {
    Node node = operation(0);
    if (take("=")) node = made(Kind::assignment, "=", {node, operation(0)}, 0);
    if (!token_.empty()) unexpected();
    return node;
  }

 private:
  [[nodiscard]] bool is_digit(std::size_t at) const {
    return at < source_.size() && std::isdigit(static_cast<unsigned char>(source_[at])) != 0;
  }

  [[nodiscard]] std::size_t end_of_word(std::size_t at) const {
    while (at < source_.size() && (is_in_word(source_[at]) || source_[at] == '$')) ++at;
    return at;
  }

  // As ".eq." does, which in "1.eq.2" takes the point from the number.
  [[nodiscard]] bool starts_dotted(std::size_t at) const {
    std::size_t end = at + 1;
    while (end < source_.size() && std::isalpha(static_cast<unsigned char>(source_[end])) != 0)
      ++end;
    return end > at + 1 && source_.substr(at, 1) == "." && source_.substr(end, 1) == ".";
  }

  [[nodiscard]] std::size_t end_of_number(std::size_t at) const {
    while (is_digit(at)) ++at;
    if (source_.substr(at, 1) == "." && !starts_dotted(at)) ++at;
    while (is_digit(at)) ++at;
    const bool has_exponent = at + 1 < source_.size() && contains("eEdD", source_.substr(at, 1));
    if (has_exponent && contains("+-", source_.substr(at + 1, 1)) && is_digit(at + 2)) at += 2;
    return end_of_word(at);
  }

  [[nodiscard]] std::size_t end_of_token(std::size_t at) const {
    const char first = source_[at];
    if (is_digit(at) || (first == '.' && is_digit(at + 1))) return end_of_number(at);
    if (starts_dotted(at)) return source_.find('.', at + 1) + 1;
    if (end_of_word(at) > at) return end_of_word(at);
    if (first != '\'' && first != '"')
      return at + (is_one_of(source_.substr(at, 2), "** // == /= <= >= && || !=") &&
                           at + 1 < source_.size()
                       ? 2
                       : 1);
    // A doubled quote stands for one.
    while (at < source_.size() && source_[at] == first) {
      at = source_.find(first, at + 1);
      if (at++ == std::string_view::npos) fail("syntax error: a string is not closed");
    }
    return at;
  }

  void advance() {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 6> older = {
        {{".eq.", "=="},
         {".ne.", "/="},
         {".lt.", "<"},
         {".le.", "<="},
         {".gt.", ">"},
         {".ge.", ">="}}};
    taken_end_ = end_;
    start_ = std::min(source_.find_first_not_of(" \t\r\n", end_), source_.size());
    end_ = start_ < source_.size() ? end_of_token(start_) : start_;
    token_ = lower_case(source_.substr(start_, end_ - start_));
    for (const auto& [dotted, modern] : older) {
      if (token_ == dotted) token_ = modern;
    }
  }

  bool take(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  [[noreturn]] void unexpected() const {
    if (token_.empty()) fail("syntax error: the expression ends too soon");
    const bool is_cs = is_one_of(token_, "&& || != ! [ .");
    fail(fmt::format("syntax error near `{}`", source_.substr(start_)),
         is_cs ? "This frame is Fortran: write .and., .or., .not., /=, a(i) and p%x." : "");
  }

  [[nodiscard]] Node made(Kind kind, std::string text, std::vector<Node> operands,
                          std::size_t start) const {
    return {kind, std::move(text), std::move(operands),
            std::string(trim(source_.substr(start, taken_end_ - start)))};
  }

  Node operation(std::size_t level) {
    if (level == operator_levels.size()) return power();
    const std::size_t start = start_;
    if (level == level_of_not)
      return take(".not.") ? made(Kind::prefix, ".not.", {operation(level)}, start)
                           : operation(level + 1);
    Node left;
    if (const std::string sign = token_; level == level_of_signs && (take("-") || take("+"))) {
      left = made(Kind::prefix, sign, {operation(level + 1)}, start);
    } else {
      left = operation(level + 1);
    }
    while (!token_.empty() && is_one_of(token_, operator_levels.at(level))) {
      const std::string sign = token_;
      advance();
      Node right = operation(level + 1);
      left = made(Kind::binary, sign, {std::move(left), std::move(right)}, start);
    }
    return left;
  }

  // gfortran takes a sign after an operator, as in `2**-1`.
  Node power() {
    const std::size_t start = start_;
    if (++depth_ > deepest_brackets) fail("syntax error: the expression is nested too deeply");
    Node node = take("-") ? made(Kind::prefix, "-", {power()}, start) : designator();
    if (take("**")) node = made(Kind::binary, "**", {node, power()}, start);
    --depth_;
    return node;
  }

  Node subscript() {
    const std::size_t start = start_;
    const auto part = [&] { return is_one_of(token_, ": , )") ? Node{} : operation(0); };
    std::vector<Node> parts = {token_ == ":" ? Node{} : operation(0)};
    while (parts.size() < 3 && take(":")) parts.push_back(part());
    return parts.size() == 1 ? parts.front() : made(Kind::range, "", std::move(parts), start);
  }

  void list_into(std::vector<Node>& nodes, std::string_view closing) {
    if (take(closing)) return;
    do {
      nodes.push_back(subscript());
    } while (take(","));
    if (!take(closing)) unexpected();
  }

  Node designator() {
    const std::size_t start = start_;
    Node node = primary();
    for (;;) {
      std::vector<Node> operands = {node};
      if (take("(")) {
        list_into(operands, ")");
        node = made(Kind::call, "", std::move(operands), start);
      } else if (take("%")) {
        const std::string name = token_;
        if (name.empty() || !is_in_word(name.front())) unexpected();
        advance();
        node = made(Kind::member, name, std::move(operands), start);
      } else {
        return node;
      }
    }
  }

  Node primary() {
    const std::size_t start = start_;
    std::string token = token_;
    std::vector<Node> parts;
    if (take("(")) {
      list_into(parts, ")");
      if (parts.size() == 1) return parts.front();
      if (parts.size() != 2)
        fail("syntax error: parentheses hold one value, or the two parts of a complex one");
      return made(Kind::binary, ",", std::move(parts), start);
    }
    if (take("[")) {
      list_into(parts, "]");
      return made(Kind::braces, "", std::move(parts), start);
    }
    if (token.starts_with('\'') || token.starts_with('"')) {
      token.clear();
      for (std::size_t at = start_ + 1; at + 1 < end_; at += source_[at] == source_[start_] ? 2 : 1)
        token += source_[at];
      advance();
      return made(Kind::string, token, {}, start);
    }
    const bool is_number = is_digit(start_) || (token.starts_with('.') && is_digit(start_ + 1)) ||
                           token == ".true." || token == ".false.";
    if (!is_number && end_of_word(start_) == start_) unexpected();
    advance();
    // gdb's way to name a module's variable. In a subscript, "a::b" is a range.
    if (!is_number && depth_ == 1 && source_.substr(start_).starts_with("::")) {
      end_ = start_ + 2;
      advance();
      token += "::" + token_;
      advance();
    }
    return made(is_number ? Kind::number : Kind::name, token, {}, start);
  }

  std::string_view source_;
  std::string token_;  // empty at the end
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::size_t taken_end_ = 0;
  int depth_ = 0;
};

}  // namespace

Node parse(std::string_view source) {
  if (source.size() > longest_expression)
    fail(fmt::format("syntax error: an expression may have {} characters at most",
                     longest_expression));
  return Parser(source).statement();
}

}  // namespace sonde::expr::fortran
