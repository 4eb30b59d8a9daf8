#include "expr/fortran/evaluator.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"

namespace sonde::expr::fortran {
namespace {

using Kind = Node::Kind;
using Complex = std::complex<double>;

constexpr std::size_t default_kind = 4;

std::size_t kind_of(const Datum& datum) {
  return datum.category == Category::complex ? datum.size / 2 : datum.size;
}

Datum common_type_of(const Datum& left, const Datum& right) {
  const Category category = std::max(left.category, right.category);
  const auto weight = [&](const Datum& each) {
    return each.category == Category::integer && category != Category::integer ? 0 : kind_of(each);
  };
  return {category,
          std::max(weight(left), weight(right)) * (category == Category::complex ? 2 : 1)};
}

template <class T>
bool compare_by(std::string_view sign, const T& left, const T& right) {
  if (sign == "==" || sign == "/=") return (left == right) == (sign == "==");
  if (sign == "<" || sign == ">") return sign == "<" ? left < right : left > right;
  return sign == "<=" ? left <= right : left >= right;
}

template <class T>
T whole_power(T base, std::uint64_t exponent) {
  T result = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) result *= base;
  }
  return result;
}

// Overflow wraps, as the processor has it.
std::int64_t with_integers(std::string_view sign, std::int64_t left, std::int64_t right) {
  const auto a = static_cast<std::uint64_t>(left);
  const auto b = static_cast<std::uint64_t>(right);
  if (sign == "max" || sign == "min")
    return sign == "max" ? std::max(left, right) : std::min(left, right);
  if (sign == "+" || sign == "-" || sign == "*")
    return static_cast<std::int64_t>(sign == "+" ? a + b : sign == "-" ? a - b : a * b);
  if (sign == "**" ? left == 0 && right < 0 : right == 0) fail("division by zero");
  if (sign == "**")
    return right < 0 && left != 1 && left != -1
               ? 0
               : static_cast<std::int64_t>(whole_power(a, right < 0 ? 0 - b : b));
  if (right == -1) return sign == "/" ? static_cast<std::int64_t>(0 - a) : 0;
  if (sign == "/") return left / right;
  const std::int64_t rest = left % right;
  return sign == "modulo" && rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
}

template <class T>
T with_fractions(std::string_view sign, T left, T right) {
  if (sign == "+" || sign == "-") return sign == "+" ? left + right : left - right;
  return sign == "*" ? left * right : sign == "/" ? left / right : std::pow(left, right);
}

double with_reals(std::string_view sign, double left, double right) {
  if (sign == "max" || sign == "min")
    return sign == "max" ? std::fmax(left, right) : std::fmin(left, right);
  if (sign != "mod" && sign != "modulo") return with_fractions(sign, left, right);
  const double rest = std::fmod(left, right);
  return sign == "modulo" && rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
}

// Both operands have the type `category`.
Scalar combine(const std::string& sign, Category category, Scalar left, Scalar right) {
  const bool compares = is_one_of(sign, "== /= < <= > >=");
  if (category == Category::character) {
    if (!compares) return {.text = left.text + right.text};
    const std::size_t length = std::max(left.text.size(), right.text.size());
    left.text.resize(length, ' ');
    right.text.resize(length, ' ');
    return {compare_by(sign, left.text, right.text)};
  }
  if (category == Category::logical) {
    const bool a = left.whole != 0;
    const bool b = right.whole != 0;
    return {sign == ".and." ? a && b : sign == ".or." ? a || b : (a == b) == (sign == ".eqv.")};
  }
  if (category == Category::integer)
    return {compares ? compare_by(sign, left.whole, right.whole)
                     : with_integers(sign, left.whole, right.whole)};
  if (category == Category::complex)
    return compares ? Scalar{(left.number == right.number) == (sign == "==")}
                    : Scalar{.number = with_fractions(sign, left.number, right.number)};
  if (compares) return {compare_by(sign, left.number.real(), right.number.real())};
  return {.number = with_reals(sign, left.number.real(), right.number.real())};
}

bool takes(const std::string& sign, const Datum& operand) {
  if (sign.starts_with('.')) return operand.category == Category::logical;
  if (operand.category == Category::character) return is_one_of(sign, "// == /= < <= > >=");
  if (operand.category == Category::complex) return is_one_of(sign, "+ - * / ** == /=");
  return operand.is_number() && sign != "//";
}

void require_same_shape(const Datum& left, const Datum& right) {
  if (left.axes.empty() || right.axes.empty() ||
      std::ranges::equal(left.axes, right.axes, {}, &Axis::extent, &Axis::extent))
    return;
  fail(fmt::format("the shapes {} and {} differ", left.bounds_text(), right.bounds_text()));
}

}  // namespace

bool needs_gdb(const Node& node, const Scope& scope) {
  if (node.kind == Kind::name)
    return node.text.starts_with('$') ||
           (!scope.has_variable(node.text) && scope.has_procedure(node.text));
  return std::ranges::any_of(node.operands,
                             [&](const Node& each) { return needs_gdb(each, scope); });
}

std::string unknown_name(const Node& node, const Scope& scope) {
  if (node.kind == Kind::name && !scope.has_variable(node.text) && !is_intrinsic(node.text) &&
      !needs_gdb(node, scope))
    return node.text;
  for (const Node& operand : node.operands) {
    if (std::string name = unknown_name(operand, scope); !name.empty()) return name;
  }
  return {};
}

Datum Evaluator::scalar(Category category, std::size_t size, const Scalar& value) const {
  return temporary_like(scope_.memory(), {category, size}, {value}, category);
}

Datum Evaluator::integers(const std::vector<std::int64_t>& numbers) const {
  std::vector<Scalar> elements;
  elements.reserve(numbers.size());
  for (const std::int64_t number : numbers) elements.push_back({number});
  return temporary_like(scope_.memory(),
                        {Category::integer, sizeof(std::int64_t), 0, {{1, std::ssize(numbers)}}},
                        elements, Category::integer);
}

Datum Evaluator::evaluate(const Node& node) {
  switch (node.kind) {
    case Kind::number:
      return literal(node);
    case Kind::string:
      return scalar(Category::character, node.text.size(), {.text = node.text});
    case Kind::name:
      return scope_.variable(node.text);
    case Kind::braces:
      return constructor(node);
    case Kind::member:
      return part_of(node);
    case Kind::prefix:
      return prefix(node);
    case Kind::assignment:
      return assign(node);
    case Kind::call: {
      const Node& head = node.operands.front();
      const bool is_function =
          head.kind == Kind::name && is_intrinsic(head.text) && !scope_.has_variable(head.text);
      return is_function ? intrinsic(head.text, std::span(node.operands).subspan(1))
                         : section(node);
    }
    case Kind::binary: {
      const Datum left = value_of(node.operands[0]);
      // The standard leaves this open, and a condition such as `allocated(a) .and. a(1) > 0` needs
      // it.
      const bool may_decide = is_one_of(node.text, ".and. .or.") &&
                              left.category == Category::logical && left.axes.empty();
      const Node& rest = node.operands[1];
      try {
        return operate(node.text, left, value_of(rest));
      } catch (const Error& error) {
        const bool is_decided =
            may_decide && (elements_of(left).front().whole != 0) == (node.text == ".or.");
        if (!is_decided || !unknown_name(rest, scope_).empty() ||
            error.code() == ErrorCode::tracer_lost)
          throw;
        return scalar(Category::logical, default_kind, {node.text == ".or."});
      }
    }
    default:
      fail(fmt::format("syntax error: `{}` is not a value here", node.source));
  }
}

Datum Evaluator::value_of(const Node& node) {
  Datum datum = evaluate(node);
  require_value(datum, node.source);
  return datum;
}

bool Evaluator::holds(const Node& condition) {
  if (condition.kind == Kind::assignment)
    fail("the condition is an assignment", "Compare with ==.");
  const Datum datum = value_of(condition);
  if (!datum.axes.empty())
    fail(fmt::format("{} is an array", condition.source), "Put it in any() or all().");
  if (datum.category != Category::logical && datum.category != Category::integer)
    fail(fmt::format("{} is not logical", condition.source));
  return elements_of(datum).front().whole != 0;
}

std::int64_t Evaluator::index(const Node& node) {
  const Datum datum = value_of(node);
  if (datum.category != Category::integer || !datum.axes.empty())
    fail(fmt::format("{} is not one integer", node.source));
  return elements_of(datum).front().whole;
}

Datum Evaluator::literal(const Node& node) {
  if (node.text == ".true." || node.text == ".false.")
    return scalar(Category::logical, default_kind, {node.text == ".true."});
  const std::size_t mark = node.text.find('_');
  std::string digits = node.text.substr(0, mark);
  const std::optional<std::int64_t> whole = parse_integer(digits);
  const bool is_wide = whole ? *whole > INT32_MAX : contains(digits, "d");
  const std::int64_t kind = mark != std::string::npos ? index(parse(node.text.substr(mark + 1)))
                            : is_wide                 ? 8
                                                      : 4;
  if (kind != 4 && kind != 8 && !(whole && (kind == 1 || kind == 2)))
    fail(fmt::format("Sonde can't calculate with the kind of {}", node.source));
  if (whole) return scalar(Category::integer, kind, {*whole});
  std::ranges::replace(digits, 'd', 'e');
  char* end = nullptr;
  const double number =
      kind == 4 ? std::strtof(digits.c_str(), &end) : std::strtod(digits.c_str(), &end);
  if (*end != '\0' || digits.find_first_of(".e") == std::string::npos || contains(digits, "x"))
    fail(fmt::format("syntax error: {} is not a number", node.source));
  return scalar(Category::real, kind, {.number = number});
}

Datum Evaluator::constructor(const Node& node) {
  std::vector<Scalar> elements;
  Datum type;
  for (const Node& operand : node.operands) {
    const Datum part = value_of(operand);
    if (&operand != node.operands.data() && part.type_name() != type.type_name())
      fail("an array's elements must all have one type");
    type = part;
    std::ranges::move(elements_of(part), std::back_inserter(elements));
  }
  type.axes = {{1, std::ssize(elements)}};
  return temporary_like(scope_.memory(), type, elements, type.category);
}

Datum Evaluator::part_of(const Node& node) {
  Datum whole = value_of(node.operands[0]);
  if (whole.category == Category::complex && is_one_of(node.text, "re im")) {
    whole.category = Category::real;
    whole.size /= 2;
    whole.address += node.text == "im" ? whole.size : 0;
    return whole;
  }
  const std::optional<Datum> part =
      whole.category == Category::derived ? scope_.component(whole, node.text) : std::nullopt;
  if (!part) fail(fmt::format("{} has no component {}", whole.type_name(), node.text));
  return *part;
}

Datum Evaluator::section(const Node& node) {
  const Node& head = node.operands.front();
  Datum part = evaluate(head);
  if (!part.lack.empty()) require_value(part, head.source);
  const std::string bounds = part.bounds_text();
  std::vector<Axis> axes = std::exchange(part.axes, {});
  const bool is_substring = part.category == Category::character && axes.empty();
  if (is_substring) axes = {{1, static_cast<std::int64_t>(part.size), 1}};
  if (axes.empty()) fail(fmt::format("{} is not an array", head.source));
  if (axes.size() != node.operands.size() - 1)
    fail(fmt::format("{} has {} dimension{}", head.source, axes.size(),
                     axes.size() == 1 ? "" : "s"));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes[i];
    const Node& subscript = node.operands[i + 1];
    const bool is_range = subscript.kind == Kind::range;
    const auto given = [&](std::size_t which) {
      const bool is_given =
          which < subscript.operands.size() && subscript.operands[which].kind != Kind::omitted;
      return is_given ? std::optional(index(subscript.operands[which])) : std::nullopt;
    };
    if (is_range && axis.is_open && !given(1)) require_value({.axes = axes}, head.source);
    const SignedBits first = is_range ? given(0).value_or(axis.lower) : index(subscript);
    const SignedBits step = is_range ? given(2).value_or(1) : 1;
    if (step == 0) fail("a section's stride can't be 0");
    const SignedBits count =
        is_range ? std::max<SignedBits>((given(1).value_or(axis.upper()) - first + step) / step, 0)
                 : 1;
    for (const SignedBits end : {first, first + (count - 1) * step}) {
      if (count > 0 && (end < axis.lower || (!axis.is_open && end > axis.upper())))
        fail(fmt::format("index {} is outside {}{}", static_cast<std::int64_t>(end), head.source,
                         is_substring ? fmt::format("(1:{})", axis.extent) : bounds));
    }
    part.address += static_cast<Address>((first - axis.lower) * axis.stride);
    if (is_substring) {
      part.size = static_cast<std::size_t>(count);
    } else if (is_range) {
      part.axes.push_back(
          {1, static_cast<std::int64_t>(count), static_cast<std::int64_t>(step * axis.stride)});
    }
  }
  part.is_pointer = false;
  return part;
}

Datum Evaluator::prefix(const Node& node) {
  const Datum operand = value_of(node.operands[0]);
  if (!takes(node.text, operand))
    fail(fmt::format("{} doesn't take a {}", node.text, operand.type_name()));
  std::vector<Scalar> elements = elements_of(operand);
  for (Scalar& each : elements) {
    if (node.text == ".not.") each.whole = each.whole == 0 ? 1 : 0;
    if (node.text == "-") each = {with_integers("-", 0, each.whole), -each.number};
  }
  return temporary_like(scope_.memory(), operand, elements, operand.category);
}

Datum Evaluator::operate(const std::string& sign, const Datum& left, const Datum& right) {
  if (sign == ",") {
    const Datum type =
        common_type_of(common_type_of(left, right), {Category::complex, 2 * default_kind});
    if (type.category != Category::complex || !left.axes.empty() || !right.axes.empty())
      fail("a complex number has two real parts");
    return scalar(type.category, type.size,
                  {.number = Complex(elements_of(left).front().number.real(),
                                     elements_of(right).front().number.real())});
  }
  if (!takes(sign, left) || !takes(sign, right) || left.is_number() != right.is_number()) {
    fail(fmt::format("{} doesn't take a {} and a {}", sign, left.type_name(), right.type_name()),
         left.category == Category::logical && sign == "==" ? "Compare logical values with .eqv."
                                                            : "");
  }
  require_same_shape(left, right);
  Datum type = common_type_of(left, right);
  const Category category = type.category;
  const auto converted_elements = [&](const Datum& operand) {
    if (!operand.is_number() || operand.category == category) return elements_of(operand);
    return elements_of(temporary_like(scope_.memory(), {category, type.size, 0, operand.axes},
                                      elements_of(operand), operand.category));
  };
  const std::vector<Scalar> lefts = converted_elements(left);
  const std::vector<Scalar> rights = converted_elements(right);
  if (sign == "//") type.size = left.size + right.size;
  if (is_one_of(sign, "== /= < <= > >=")) type = {Category::logical, default_kind};
  type.axes = left.axes.empty() ? right.axes : left.axes;
  std::vector<Scalar> results;
  for (std::int64_t i = 0; i < type.count(); ++i)
    results.push_back(combine(sign, category, lefts[left.axes.empty() ? 0 : i],
                              rights[right.axes.empty() ? 0 : i]));
  return temporary_like(scope_.memory(), type, results, type.category);
}

Datum Evaluator::assign(const Node& node) {
  Datum target = value_of(node.operands[0]);
  if (mode_ == Mode::type_only) return target;
  if (mode_ == Mode::look || scope_.gdb == nullptr)
    throw WouldRunCode("that would change the program");
  const Datum value = value_of(node.operands[1]);
  if (!value.axes.empty() && target.axes.empty())
    fail(fmt::format("{} is not an array", node.operands[0].source));
  if (Temporaries::holds(target.address) || !target.is_variable) {
    fail(fmt::format("{} is not a variable in memory", node.operands[0].source),
         node.operands[0].kind == Kind::name
             ? "For one in a register, use `gdb set var`, or build it with -O0."
             : "");
  }
  require_same_shape(target, value);
  const std::vector<Scalar> elements = elements_of(value);
  const std::vector<Address> addresses = element_addresses(target);
  // All are converted before any is written, and neighbours are written together.
  std::vector<std::pair<Address, std::string>> runs;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (runs.empty() || runs.back().first + runs.back().second.size() != addresses[i])
      runs.emplace_back(addresses[i], "");
    runs.back().second += bytes_as(target, elements[value.axes.empty() ? 0 : i], value.category);
  }
  for (const auto& [address, bytes] : runs) scope_.gdb->write(address, bytes);
  return target;
}

}  // namespace sonde::expr::fortran
