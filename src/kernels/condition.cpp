#include "kernels/condition.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <string>

#include "base/text.h"
#include "kernels/operands.h"

namespace sonde {
namespace conditions {
namespace {

using TypeKind = Type::Kind;

constexpr std::size_t longest_condition = 1000;

struct Operator {
  std::string_view text;
  int precedence;
  Operation on_signed = Operation::end;
  Operation on_unsigned = Operation::end;
  Operation on_real = Operation::end;
};

constexpr int equality = 6;
constexpr int order = 7;
constexpr int shift = 8;

// Longer ones come before their prefixes. Every comparison is made of `==` or `<`.
constexpr std::array operators = {
    Operator{"||", 1},
    Operator{"&&", 2},
    Operator{"|", 3, Operation::bit_or, Operation::bit_or},
    Operator{"^", 4, Operation::bit_xor, Operation::bit_xor},
    Operator{"&", 5, Operation::bit_and, Operation::bit_and},
    Operator{"==", equality, Operation::equal, Operation::equal, Operation::equal_real},
    Operator{"!=", equality, Operation::equal, Operation::equal, Operation::equal_real},
    Operator{"<<", shift, Operation::shift_left, Operation::shift_left},
    Operator{">>", shift, Operation::shift_right_signed, Operation::shift_right_unsigned},
    Operator{"<=", order, Operation::less_signed, Operation::less_unsigned,
             Operation::less_or_equal_real},
    Operator{">=", order, Operation::less_signed, Operation::less_unsigned,
             Operation::less_or_equal_real},
    Operator{"<", order, Operation::less_signed, Operation::less_unsigned, Operation::less_real},
    Operator{">", order, Operation::less_signed, Operation::less_unsigned, Operation::less_real},
    Operator{"+", 9, Operation::add, Operation::add, Operation::add_real},
    Operator{"-", 9, Operation::subtract, Operation::subtract, Operation::subtract_real},
    Operator{"*", 10, Operation::multiply, Operation::multiply, Operation::multiply_real},
    Operator{"/", 10, Operation::divide_signed, Operation::divide_unsigned, Operation::divide_real},
    Operator{"%", 10, Operation::remainder_signed, Operation::remainder_unsigned},
};

const Operator& operator_named(std::string_view text) {
  return *std::ranges::find(operators, text, &Operator::text);
}

Operand integer(std::uint64_t value, Type type = {}) {
  return {type, {{Operation::constant, value}}};
}

Type promoted(const Type& type) {
  if (type.kind > TypeKind::pointer) throw Unsupported();
  return type.size < 4 ? Type() : type;
}

Type common_type(const Type& first, const Type& second) {
  const Type a = promoted(first);
  const Type b = promoted(second);
  if ((a.kind == TypeKind::real) != (b.kind == TypeKind::real))
    return a.kind == TypeKind::real ? a : b;
  if (a.size != b.size) return a.size > b.size ? a : b;
  return a.is_signed ? b : a;
}

// Brings a result back into its type's range.
Steps narrowed(const Type& type) {
  if (type.size == 8) return {};
  if (type.kind == TypeKind::real) return {{Operation::round_to_float}};
  return {{type.is_signed ? Operation::extend_signed : Operation::extend_unsigned, type.size}};
}

Steps converted(const Operand& operand, const Type& type) {
  const bool becomes_real = type.kind == TypeKind::real && operand.type.kind != TypeKind::real;
  const Steps to_real = {
      {operand.type.is_signed ? Operation::signed_to_real : Operation::unsigned_to_real}};
  return operand.steps + (becomes_real ? to_real : Steps()) + narrowed(type);
}

Operand arithmetic(const Operator& what, Operand left, Operand right) {
  const bool compares = what.precedence == equality || what.precedence == order;
  const bool has_pointer =
      left.type.kind == TypeKind::pointer || right.type.kind == TypeKind::pointer;
  const Type type =
      what.precedence == shift ? promoted(left.type) : common_type(left.type, right.type);
  const bool is_real = type.kind == TypeKind::real || right.type.kind == TypeKind::real;
  const Operation on_integers = type.is_signed ? what.on_signed : what.on_unsigned;
  const Operation operation = is_real ? what.on_real : on_integers;
  if (operation == Operation::end || (has_pointer && (!compares || is_real))) throw Unsupported();

  // For integers, a <= b is !(b < a). For reals it is not, because of NaN.
  const bool inverts_order = what.precedence == order && what.text.size() == 2 && !is_real;
  if (what.precedence == order && what.text.starts_with('>') != inverts_order)
    std::swap(left, right);
  const Steps steps = converted(left, type) + converted(right, type) + Steps{{operation}};
  if (!compares) return {type, steps + narrowed(type)};
  return {{}, inverts_order || what.text == "!=" ? steps + Steps{{Operation::is_zero}} : steps};
}

Operand truth(const Operand& operand) {
  return arithmetic(operator_named("!="), operand, integer(0));
}

Operand apply(const Operator& what, const Operand& left, const Operand& right) {
  if (what.on_signed != Operation::end) return arithmetic(what, left, right);
  const Steps second = truth(right).steps;
  return {{},
          truth(left).steps +
              Steps{{what.text == "&&" ? Operation::skip_if_zero : Operation::skip_unless_zero,
                     second.size()}} +
              second};
}

class Parser {
 public:
  Parser(Module& module, Address pad, std::string_view text)
      : module_(module), pad_(pad), text_(text), rest_(text_) {}

  Steps run() {
    const Operand whole = expression(0);
    if (!trim(rest_).empty()) throw Unsupported();
    return truth(whole).steps;
  }

 private:
  bool looking_at(std::string_view text) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    // These change the program, and are not two signs.
    if (rest_.starts_with("++") || rest_.starts_with("--")) throw Unsupported();
    return rest_.starts_with(text);
  }

  bool take(std::string_view text) {
    const bool found = looking_at(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  Operand enclosed(std::string_view closer) {
    Operand inside = expression(0);
    if (!take(closer)) throw Unsupported();
    return inside;
  }

  std::string_view word() {
    looking_at("");
    const auto* end = std::ranges::find_if_not(rest_, is_in_word);
    const std::string_view found(rest_.begin(), end);
    rest_.remove_prefix(found.size());
    return found;
  }

  Operand expression(int precedence) {
    Operand left = unary();
    for (;;) {
      const auto* next = std::ranges::find_if(
          operators, [&](const Operator& each) { return looking_at(each.text); });
      if (next == operators.end() || next->precedence <= precedence) return left;
      take(next->text);
      left = apply(*next, left, expression(next->precedence));
    }
  }

  Operand unary() {
    if (take("!")) return arithmetic(operator_named("=="), unary(), integer(0));
    if (take("-")) return arithmetic(operator_named("*"), unary(), integer(-1));
    if (take("~")) return arithmetic(operator_named("^"), unary(), integer(-1));
    if (take("*")) return element(unary(), integer(0));
    for (Operand operand = primary();;) {
      if (take("[")) {
        operand = element(operand, enclosed("]"));
      } else if (take(".")) {
        operand = member(operand, word());
      } else if (take("->")) {
        operand = member(element(operand, integer(0)), word());
      } else {
        return operand;
      }
    }
  }

  Operand primary() {
    if (take("(")) return enclosed(")");
    if (!rest_.empty() &&
        (std::isdigit(static_cast<unsigned char>(rest_[0])) != 0 || rest_[0] == '.'))
      return literal();
    const std::string_view name = word();
    if (name == "true" || name == "false" || name == "nullptr")
      return integer(name == "true" ? 1 : 0);
    return variable(module_, pad_, name);
  }

  // `rest_` is the end of a string, so the C library finds a terminator.
  Operand literal() {
    char* integer_end = nullptr;
    char* real_end = nullptr;
    const double real = std::strtod(rest_.data(), &real_end);
    errno = 0;
    const std::uint64_t whole = std::strtoull(rest_.data(), &integer_end, 0);
    const std::string_view digits(rest_.data(), real_end);
    const bool is_real =
        real_end > integer_end && digits.find_first_of(".eE") != std::string_view::npos;
    rest_.remove_prefix((is_real ? real_end : integer_end) - rest_.data());
    std::string suffix(rest_.starts_with(' ') ? "" : word());
    std::ranges::transform(suffix, suffix.begin(), [](unsigned char c) { return std::tolower(c); });

    if (is_real && (suffix.empty() || suffix == "f")) {
      const Type type = {TypeKind::real, suffix.empty() ? 8U : 4U};
      return {type, integer(std::bit_cast<std::uint64_t>(real)).steps + narrowed(type)};
    }
    const bool is_unsigned = contains(suffix, "u");
    const bool is_long = contains(suffix, "l");
    // Between the two ranges, C and gdb disagree on a literal's type.
    const bool is_doubtful =
        !is_unsigned && ((whole > INT_MAX && whole <= UINT_MAX && !is_long) || whole > LONG_MAX);
    if (is_real || digits.empty() || errno != 0 || is_doubtful ||
        suffix.find_first_not_of("ul") != std::string::npos)
      throw Unsupported();
    return integer(whole, {TypeKind::integer, is_long || whole > UINT_MAX ? 8U : 4U, !is_unsigned});
  }

  Module& module_;
  Address pad_;
  std::string text_;
  std::string_view rest_;
};

}  // namespace
}  // namespace conditions

std::vector<sonde_cpu::abi::Step> compile_condition(Module& module, Address pad,
                                                    std::string_view condition) {
  if (condition.empty() || condition.size() > conditions::longest_condition) return {};
  try {
    return conditions::Parser(module, pad, condition).run();
  } catch (const conditions::Unsupported&) {
    return {};
  }
}

}  // namespace sonde
