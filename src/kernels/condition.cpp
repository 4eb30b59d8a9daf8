#include "kernels/condition.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "base/error.h"
#include "expr/numbers.h"
#include "kernels/operands.h"

namespace sonde {
namespace conditions {
namespace {

using TypeKind = Type::Kind;

constexpr std::size_t longest_condition = 1000;

struct Operator {
  std::string_view text;
  Operation on_signed;
  Operation on_unsigned;
  Operation on_real = Operation::end;
};

// Every comparison is made of `==` or `<`.
constexpr std::array operators = {
    Operator{"|", Operation::bit_or, Operation::bit_or},
    Operator{"^", Operation::bit_xor, Operation::bit_xor},
    Operator{"&", Operation::bit_and, Operation::bit_and},
    Operator{"== !=", Operation::equal, Operation::equal, Operation::equal_real},
    Operator{"<<", Operation::shift_left, Operation::shift_left},
    Operator{">>", Operation::shift_right_signed, Operation::shift_right_unsigned},
    Operator{"<= >=", Operation::less_signed, Operation::less_unsigned,
             Operation::less_or_equal_real},
    Operator{"< >", Operation::less_signed, Operation::less_unsigned, Operation::less_real},
    Operator{"+", Operation::add, Operation::add, Operation::add_real},
    Operator{"-", Operation::subtract, Operation::subtract, Operation::subtract_real},
    Operator{"*", Operation::multiply, Operation::multiply, Operation::multiply_real},
    Operator{"/", Operation::divide_signed, Operation::divide_unsigned, Operation::divide_real},
    Operator{"%", Operation::remainder_signed, Operation::remainder_unsigned},
};

bool is_real(const Type& type) {
  return type.kind() == TypeKind::floating;
}

Operand constant(const expr::Number& number) {
  require(number.type.size() <= 8);
  const auto real = std::bit_cast<std::uint64_t>(static_cast<double>(number.real));
  return {number.type, {{Operation::constant, number.is_real() ? real : number.address()}}};
}

Operand integer(int value) {
  return constant(expr::integer("int", value));
}

Type promoted(const Type& type) {
  require(expr::is_scalar(type));
  return type.kind() == TypeKind::pointer ? Type::builtin("unsigned long")
                                          : expr::promoted(type, 0, true);
}

// Brings a result back into its type's range.
Steps narrowed(const Type& type) {
  if (type.size() == 8) return {};
  if (is_real(type)) return {{Operation::round_to_float}};
  return {
      {expr::is_signed(type) ? Operation::extend_signed : Operation::extend_unsigned, type.size()}};
}

Steps converted(const Operand& operand, const Type& type) {
  require(expr::is_scalar(operand.type) && type.size() <= 8 &&
          (is_real(type) || !is_real(operand.type)));
  if (!is_real(type) || is_real(operand.type)) return operand.steps + narrowed(type);
  // By way of a double, a wide integer would be rounded twice.
  require(type.size() == 8 || operand.type.size() < 8);
  const Operation to_real =
      expr::is_signed(operand.type) ? Operation::signed_to_real : Operation::unsigned_to_real;
  return operand.steps + Steps{{to_real}} + narrowed(type);
}

Operand arithmetic(std::string_view sign, Operand left, Operand right) {
  const auto* what = std::ranges::find_if(
      operators, [&](const Operator& each) { return expr::is_one_of(sign, each.text); });
  require(what != operators.end());
  const bool compares = expr::is_comparison(sign);
  const bool shifts = sign == "<<" || sign == ">>";
  const Type type =
      shifts ? promoted(left.type) : expr::common_type(promoted(left.type), promoted(right.type));
  const bool has_real = is_real(type) || is_real(right.type);
  const Operation operation = has_real                ? what->on_real
                              : expr::is_signed(type) ? what->on_signed
                                                      : what->on_unsigned;
  const bool has_pointer =
      left.type.kind() == TypeKind::pointer || right.type.kind() == TypeKind::pointer;
  // Pointers to classes may need to be moved to a base first.
  const bool has_classes = left.type.target().kind() == TypeKind::record &&
                           right.type.target().kind() == TypeKind::record;
  require(operation != Operation::end && (!has_pointer || (compares && !has_real && !has_classes)));

  // For integers, a <= b is !(b < a). For reals it is not, because of NaN.
  const bool inverts_order = (sign == "<=" || sign == ">=") && !has_real;
  if (compares && sign.starts_with('>') != inverts_order) std::swap(left, right);
  const Steps steps = converted(left, type) +
                      converted(right, shifts ? promoted(right.type) : type) + Steps{{operation}};
  if (!compares) return {type, steps + narrowed(type)};
  return {Type::builtin("bool"),
          inverts_order || sign == "!=" ? steps + Steps{{Operation::is_zero}} : steps};
}

Operand truth(const Operand& operand) {
  return arithmetic("!=", operand, integer(0));
}

class Compiler {
 public:
  Compiler(expr::Names& names, Address pad) : names_(names), pad_(pad) {}

  Operand compile(const expr::Node& node) {
    using Kind = expr::Node::Kind;
    const auto operand = [&](std::size_t which) { return compile(node.operands[which]); };
    switch (node.kind) {
      case Kind::number:
        return constant(expr::number_literal(node.text));
      case Kind::name:
        if (expr::is_one_of(node.text, "true false nullptr"))
          return constant(expr::integer("bool", node.text == "true" ? 1 : 0));
        return variable(names_, pad_, node.text);
      case Kind::prefix:
        return prefixed(node.text, operand(0));
      case Kind::binary:
        if (node.text == "&&" || node.text == "||")
          return logical(node.text, operand(0), operand(1));
        return arithmetic(node.text, operand(0), operand(1));
      case Kind::member:
        return member(operand(0), node.text);
      case Kind::subscript:
        require(node.operands.size() == 2);
        return element(operand(0), operand(1));
      case Kind::cast:
        return cast(names_.type(node.operands[0].text).value_or(Type()), operand(1));
      case Kind::call:
        require(node.operands.size() == 2 &&
                expr::is_one_of(node.operands[0].source, "isnan std::isnan"));
        return is_nan(operand(1));
      default:
        throw Unsupported();
    }
  }

 private:
  static Operand prefixed(std::string_view sign, const Operand& operand) {
    if (sign == "*" || sign == "->") return element(operand, integer(0));
    if (sign == "!") return arithmetic("==", operand, integer(0));
    require(sign == "-" || sign == "+" || sign == "~");
    return arithmetic(sign == "~" ? "^" : "*", operand, integer(sign == "+" ? 1 : -1));
  }

  static Operand logical(std::string_view sign, const Operand& left, const Operand& right) {
    const Operand second = truth(right);
    const Operation skip = sign == "&&" ? Operation::skip_if_zero : Operation::skip_unless_zero;
    return {second.type, truth(left).steps + Steps{{skip, second.steps.size()}} + second.steps};
  }

  static Operand is_nan(const Operand& operand) {
    require(operand.steps.size() <= longest_condition);
    return arithmetic("!=", operand, operand);
  }

  static Operand cast(const Type& type, const Operand& operand) {
    require(expr::is_integer(type) || is_real(type));
    return type.kind() == TypeKind::boolean ? truth(operand)
                                            : Operand{type, converted(operand, type)};
  }

  expr::Names& names_;
  Address pad_;
};

}  // namespace
}  // namespace conditions

std::vector<sonde_cpu::abi::Step> compile_condition(Module& module, Address pad,
                                                    std::string_view condition) {
  if (condition.empty() || condition.size() > conditions::longest_condition) return {};
  std::optional<expr::Names> names = expr::Names::at(module, pad, 0);
  if (!names) return {};
  try {
    const auto meaning_of = [&](const std::string& name) { return names->meaning_of(name); };
    const expr::Node whole = expr::parse(condition, names->language(), meaning_of);
    return conditions::truth(conditions::Compiler(*names, pad).compile(whole)).steps;
  } catch (const conditions::Unsupported&) {
    return {};
  } catch (const Error&) {
    return {};  // the evaluator reports it, at the first hit
  }
}

}  // namespace sonde
