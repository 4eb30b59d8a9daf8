#include "cc/ptx_syntax.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace sonde::cc::ptx {
namespace {

constexpr std::int64_t most_registers = 1024;

std::size_t end_of_ptx_word(std::string_view text, std::size_t at) {
  const bool is_number = text[at] >= '0' && text[at] <= '9';
  const bool is_decimal = is_number && !contains("xXfFdD", text.substr(at + 1, 1));
  for (; at < text.size(); ++at) {
    const bool is_exponent_sign =
        is_decimal && contains("+-", text.substr(at, 1)) && contains("eE", text.substr(at - 1, 1));
    if (text.substr(at, 2) == "::") {
      ++at;
    } else if (!is_in_word(text[at]) && !contains(".%$", text.substr(at, 1)) && !is_exponent_sign) {
      break;
    }
  }
  return at;
}

std::vector<std::string> words_of_ptx(std::string_view text) {
  std::vector<std::string> words;
  for (std::size_t at = 0; (at = text.find_first_not_of(" \t\r\n", at)) != std::string::npos;) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      const std::string_view close = rest[1] == '/' ? "\n" : "*/";
      at += std::min(rest.find(close, 2), rest.size()) + close.size();
      continue;
    }
    const std::size_t size = starts_with_one_of(rest, {"<<", ">>"}) ? 2 : 1;
    const std::size_t end = std::max(end_of_ptx_word(text, at), at + size);
    // `%%laneid` is how a statement with operands spells `%laneid`.
    words.emplace_back(text.substr(at, end - at).substr(rest.starts_with("%%") ? 1 : 0));
    at = end;
  }
  return words;
}

class PtxParser {
 public:
  explicit PtxParser(std::string_view text) : words_(words_of_ptx(text)) {}

  std::vector<Statement> run() && {
    std::vector<Statement> statements;
    while (at_ < words_.size()) {
      if (accept("{") || accept("}") || accept(";")) continue;
      if (peek() == ".pragma") {
        while (!is_at_end()) ++at_;
      } else if (peek().starts_with(".reg")) {
        statements.push_back(read_registers());
      } else if (peek(1) == ":") {
        statements.push_back({.kind = Statement::Kind::label, .name = take()});
        ++at_;
      } else {
        statements.push_back(read_instruction());
      }
    }
    return statements;
  }

 private:
  [[nodiscard]] std::string_view peek(std::size_t ahead = 0) const {
    return at_ + ahead < words_.size() ? std::string_view(words_[at_ + ahead]) : ";";
  }
  [[nodiscard]] bool is_at_end() const { return peek() == ";"; }

  std::string take() {
    if (is_at_end()) throw Unsupported("a statement that ends too soon");
    return words_[at_++];
  }

  bool accept(std::string_view word) {
    if (at_ == words_.size() || words_[at_] != word) return false;
    ++at_;
    return true;
  }

  void expect(std::string_view word) {
    if (!accept(word)) throw Unsupported(fmt::format("'{}' where '{}' belongs", peek(), word));
  }

  Statement read_registers() {
    Statement declaration = {.kind = Statement::Kind::registers};
    for (; peek().starts_with('.'); ++at_) {
      if (contains(peek(), ".v") || contains(peek(), "128"))
        throw Unsupported(fmt::format("a register of type {}", peek()));
      declaration.name += peek();
    }
    do {
      const std::string name = take();
      if (!accept("<")) {
        declaration.words.push_back(name);
        continue;
      }
      const std::int64_t count = parse_integer(take()).value_or(0);
      if (count > most_registers)
        throw Unsupported(fmt::format("more than {} registers", most_registers));
      for (std::int64_t number = 0; number < count; ++number)
        declaration.words.push_back(name + std::to_string(number));
      expect(">");
    } while (accept(","));
    return declaration;
  }

  Statement read_instruction() {
    Statement instruction;
    if (accept("@")) {
      if (accept("!")) instruction.guard.emplace_back("!");
      instruction.guard.push_back(take());
    }
    instruction.name = take();
    while (peek().starts_with('.')) instruction.name += take();
    for (const std::string_view word : split(instruction.name, '.'))
      instruction.words.emplace_back(word);
    try {
      while (!is_at_end() && peek() != "}") {
        if (!instruction.operands.empty()) expect(",");
        instruction.operands.push_back(read_operand(instruction.words[0] == "call"));
      }
    } catch (const Unsupported&) {
      throw Unsupported(instruction.name);
    }
    return instruction;
  }

  Operand read_operand(bool is_in_call) {
    Operand operand;
    if (is_in_call && accept("(")) {
      operand.kind = Operand::Kind::vector;
      while (!accept(")")) {
        if (!operand.parts.empty()) expect(",");
        operand.parts.push_back({take()});
      }
    } else if (accept("{")) {
      operand.kind = Operand::Kind::vector;
      do {
        operand.parts.push_back(read_expression(false));
      } while (accept(","));
      expect("}");
    } else if (accept("[")) {
      operand = {Operand::Kind::address, {read_expression(false)}};
      if (accept(",")) {
        if (peek() == "[") expect("{");
        const Operand coordinates = read_operand(false);
        operand.parts.insert(operand.parts.end(), coordinates.parts.begin(),
                             coordinates.parts.end());
      }
      expect("]");
    } else {
      operand.parts.push_back(read_expression(true));
      if (accept("|"))
        operand = {Operand::Kind::pair, {operand.parts.front(), read_expression(false)}};
    }
    return operand;
  }

  // A `|` after a name begins a pair's second register. After a number it is an operator.
  Expression read_expression(bool may_be_paired) {
    Expression expression = {take()};
    const bool is_name = contains("%_", expression[0].substr(0, 1)) || expression[0][0] > '9';
    while (!contains(",;]}", peek()) && !(may_be_paired && is_name && peek() == "|"))
      expression.push_back(take());
    return expression;
  }

  std::vector<std::string> words_;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Statement> parse(std::string_view text) {
  return PtxParser(text).run();
}

}  // namespace sonde::cc::ptx
