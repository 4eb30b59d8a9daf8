// The standard functions and macros that conditions use.
#include <fmt/format.h>

#include <cfloat>
#include <climits>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>

#include "base/text.h"
#include "expr/library.h"

namespace sonde::expr {
namespace {

constexpr std::string_view tests = "isnan isinf isfinite signbit";
constexpr std::string_view real_functions =
    "fabs sqrt floor ceil trunc round exp log log2 sin cos tanh";
constexpr std::string_view other_functions =
    "abs labs llabs min max strlen strcmp strncmp strstr size get numeric_limits";

const std::map<std::string_view, Number>& constants() {
  const auto real = [](const char* type, long double value) {
    return Number{.type = Type::builtin(type), .real = value};
  };
  static const std::map<std::string_view, Number> table = {
      {"true", integer("bool", 1)},
      {"false", integer("bool", 0)},
      {"nullptr", integer(Type().pointer(), 0)},
      {"NULL", integer(Type().pointer(), 0)},
      {"std::nullopt", integer("int", 0)},
      {"std::string::npos", integer("std::size_t", SIZE_MAX)},
      {"std::string_view::npos", integer("std::size_t", SIZE_MAX)},
      {"INT_MAX", integer("int", INT_MAX)},
      {"INT_MIN", integer("int", INT_MIN)},
      {"INT32_MAX", integer("int", INT_MAX)},
      {"INT32_MIN", integer("int", INT_MIN)},
      {"UINT_MAX", integer("unsigned int", UINT_MAX)},
      {"UINT32_MAX", integer("unsigned int", UINT_MAX)},
      {"LONG_MAX", integer("long", LONG_MAX)},
      {"LONG_MIN", integer("long", LONG_MIN)},
      {"INT64_MAX", integer("long", LONG_MAX)},
      {"INT64_MIN", integer("long", LONG_MIN)},
      {"SIZE_MAX", integer("unsigned long", SIZE_MAX)},
      {"UINT64_MAX", integer("unsigned long", SIZE_MAX)},
      {"FLT_MAX", real("float", FLT_MAX)},
      {"FLT_MIN", real("float", FLT_MIN)},
      {"FLT_EPSILON", real("float", FLT_EPSILON)},
      {"DBL_MAX", real("double", DBL_MAX)},
      {"DBL_MIN", real("double", DBL_MIN)},
      {"DBL_EPSILON", real("double", DBL_EPSILON)},
      {"INFINITY", real("float", INFINITY)},
      {"NAN", real("float", NAN)},
      {"M_PI", real("double", M_PI)},
  };
  return table;
}

std::string_view bare_name(std::string_view name) {
  for (const std::string_view prefix : {"::", "std::"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name.substr(0, name.find('<'));
}

bool is_real_function(std::string_view name) {
  return is_one_of(name, real_functions) ||
         (name.ends_with('f') && is_one_of(name.substr(0, name.size() - 1), real_functions));
}

Value classify(Evaluator& evaluator, std::string_view name, const Number& number) {
  const long double real = converted(number, Type::builtin("long double")).real;
  if (name == "isinf" && !evaluator.in_cpp())  // glibc's macro has a sign
    return evaluator.temporary(integer("int", !std::isinf(real) ? 0 : real < 0 ? -1 : 1));
  return evaluator.boolean(name == "isnan"     ? std::isnan(real)
                           : name == "isinf"   ? std::isinf(real)
                           : name == "signbit" ? std::signbit(real)
                                               : std::isfinite(real));
}

Value of_real(Evaluator& evaluator, const std::string& written, const Number& number) {
  const std::string_view name = bare_name(written);
  // Whether plain `sqrt` has a float overload depends on the headers.
  const bool is_overloaded = evaluator.in_cpp() && (written.starts_with("std::") ||
                                                    evaluator.names().is_imported(written));
  const bool is_float = !is_one_of(name, real_functions);
  const Type type = is_float                            ? Type::builtin("float")
                    : is_overloaded && number.is_real() ? number.type
                                                        : Type::builtin("double");
  Number result = converted(number, type);
  const auto compute = [&](auto x) -> long double {
    const std::string_view plain = is_float ? name.substr(0, name.size() - 1) : name;
    if (plain == "sqrt") return std::sqrt(x);
    if (plain == "exp") return std::exp(x);
    if (plain == "log") return std::log(x);
    if (plain == "log2") return std::log2(x);
    if (plain == "sin") return std::sin(x);
    if (plain == "cos") return std::cos(x);
    if (plain == "tanh") return std::tanh(x);
    if (plain == "fabs") return std::fabs(x);
    if (plain == "floor") return std::floor(x);
    if (plain == "ceil") return std::ceil(x);
    return plain == "trunc" ? std::trunc(x) : std::round(x);
  };
  const long double x = result.real;
  result.real = type.size() == 4   ? compute(static_cast<float>(x))
                : type.size() == 8 ? compute(static_cast<double>(x))
                                   : compute(x);
  return evaluator.temporary(result);
}

Value absolute(Evaluator& evaluator, const std::string& written, Number number) {
  const bool is_overloaded =
      evaluator.in_cpp() && (written == "std::abs" || evaluator.names().is_imported(written));
  if (bare_name(written) != "abs") {
    number = converted(number, Type::builtin(bare_name(written) == "labs" ? "long" : "long long"));
  } else if (!is_overloaded && (number.is_real() || number.type.size() > 4)) {
    if (evaluator.in_cpp())
      fail("can't tell whether this `abs` is the one that takes an int",
           "Write std::abs, fabs or labs.");
    number = converted(number, Type::builtin("int"));
  }
  number.real = std::fabs(number.real);
  const bool is_negative = !number.is_real() && compare("<", number, integer(number.type, 0));
  return evaluator.temporary(is_negative ? integer(number.type, -number.bits) : number);
}

Value extreme(Evaluator& evaluator, const std::string& written, const Number& first,
              const Number& second) {
  const std::size_t open = written.find('<');
  std::optional<Type> type =
      open != std::string::npos
          ? evaluator.names().type(written.substr(open + 1, written.size() - open - 2))
          : std::nullopt;
  if (!type && first.type.plain().name() == second.type.plain().name()) type = first.type;
  if (!type) type = common_type(evaluator.promote(first).type, evaluator.promote(second).type);
  const Number a = converted(first, *type);
  const Number b = converted(second, *type);
  if (!written.starts_with("std::") && a.is_real() && (std::isnan(a.real) || std::isnan(b.real)))
    fail(fmt::format("can't tell what this `{}` does with a NaN", written));
  return evaluator.temporary(
      (bare_name(written) == "min" ? compare("<", b, a) : compare("<", a, b)) ? b : a);
}

// Of "std::numeric_limits<T>::max" and the like.
std::optional<Value> numeric_limit(Evaluator& evaluator, std::string_view written) {
  const std::size_t open = written.find('<');
  const std::size_t close = written.rfind(">::");
  const std::optional<Type> type =
      close == std::string_view::npos
          ? std::nullopt
          : evaluator.names().type(written.substr(open + 1, close - open - 1));
  if (!type || !is_scalar(*type) || type->kind() == TypeKind::pointer ||
      type->kind() == TypeKind::enumeration)
    return std::nullopt;
  const std::string_view name = written.substr(close + 3);
  if (is_integer(*type)) {
    const Bits highest = type->kind() == TypeKind::boolean
                             ? 1
                             : ~Bits{0} >> (128 - 8 * type->size() + (is_signed(*type) ? 1 : 0));
    if (!is_one_of(name, "max min lowest")) return std::nullopt;
    return evaluator.temporary(integer(*type, name == "max"      ? highest
                                              : is_signed(*type) ? ~highest
                                                                 : 0));
  }
  const auto limits_of = [](auto zero) -> std::map<std::string_view, long double> {
    using Limits = std::numeric_limits<decltype(zero)>;
    return {{"max", Limits::max()},           {"min", Limits::min()},
            {"lowest", Limits::lowest()},     {"epsilon", Limits::epsilon()},
            {"infinity", Limits::infinity()}, {"quiet_NaN", Limits::quiet_NaN()}};
  };
  const auto limits = type->size() == 4   ? limits_of(0.0F)
                      : type->size() == 8 ? limits_of(0.0)
                                          : limits_of(0.0L);
  if (!limits.contains(name)) return std::nullopt;
  return evaluator.temporary(Number{.type = *type, .real = limits.at(name)});
}

Value on_c_strings(Evaluator& evaluator, std::string_view name,
                   const std::vector<Value>& arguments) {
  const auto text = [&](std::size_t which) {
    const std::optional<std::string> found =
        is_string(arguments[which]) ? std::nullopt : text_in(evaluator, arguments[which]);
    if (!found) fail(fmt::format("{} takes C strings", name));
    return *found;
  };
  if (name == "strlen") return evaluator.size(text(0).size());
  if (name == "strstr") {
    const std::size_t at = text(0).find(text(1));
    return evaluator.temporary(
        integer(Type::builtin("char").pointer(),
                at == std::string::npos ? 0 : evaluator.number(arguments[0]).address() + at));
  }
  const std::size_t limit = name == "strncmp" ? evaluator.number(arguments[2]).address() : SIZE_MAX;
  return evaluator.temporary(integer(
      "int", std::strncmp(text(0).c_str(), text(1).c_str(), std::min(limit, text(0).size() + 1))));
}

std::optional<Value> tuple_element(const std::string& written, const Value& tuple) {
  const std::size_t open = written.find('<');
  const std::optional<std::int64_t> index =
      open != std::string::npos ? parse_integer(written.substr(open + 1, written.size() - open - 2))
                                : std::nullopt;
  const std::string name = class_of(tuple);
  if (!index || !is_one_of(name, "std::tuple std::pair std::array std::variant"))
    return std::nullopt;
  const values::Contents all = values::library_contents(tuple.object);
  const bool is_variant = name == "std::variant";
  if (is_variant &&
      tuple.object.inner({"_M_index", "__index"}).number() != static_cast<std::uint64_t>(*index))
    fail("that would throw: the variant holds another of its types");
  const std::size_t position = is_variant ? 0 : *index;
  if (position >= all.count)
    fail(fmt::format("index {} is outside its {} elements", *index, all.count));
  return place(all.elements(position, 1).front().value);
}

}  // namespace

bool is_library_name(const std::string& name) {
  const std::string_view bare = bare_name(name);
  return name.starts_with('$') || constants().contains(name) || is_one_of(bare, tests) ||
         is_real_function(bare) || is_one_of(bare, other_functions);
}

std::optional<Value> library_constant(Evaluator& evaluator, const std::string& name) {
  const auto found = constants().find(name);
  if (found == constants().end()) return std::nullopt;
  Value value = evaluator.temporary(found->second);
  if (found->second.is_pointer()) value.role = Value::Role::null;
  if (name == "std::nullopt") value.role = Value::Role::nothing;
  return value;
}

std::optional<Value> library_function(Evaluator& evaluator, const std::string& written,
                                      std::span<const Node> nodes) {
  const std::string_view name = bare_name(written);
  if (name == "numeric_limits")
    return nodes.empty() ? numeric_limit(evaluator, written) : std::nullopt;
  const std::size_t wanted = name == "strncmp"                          ? 3
                             : is_one_of(name, "min max strcmp strstr") ? 2
                                                                        : 1;
  const bool needs_std = is_one_of(name, "size get") && !written.starts_with("std::") &&
                         !evaluator.names().is_imported(std::string(name));
  if (written.starts_with('$') || !is_library_name(written) || constants().contains(written) ||
      needs_std || nodes.size() != wanted)
    return std::nullopt;
  std::vector<Value> arguments;
  for (const Node& node : nodes) arguments.push_back(evaluator.settle(evaluator.value_of(node)));
  if (is_one_of(name, "size get")) {
    if (name == "size" && arguments[0].type().length() > 0 &&
        arguments[0].role != Value::Role::text)
      return evaluator.size(arguments[0].type().length());
    const auto method = is_string(arguments[0]) ? string_method : container_method;
    std::optional<Value> result = name == "get" ? tuple_element(written, arguments[0])
                                                : method(evaluator, arguments[0], {"size"});
    if (!result) fail(fmt::format("Sonde can't work out {} of that type", written));
    return evaluator.typed(result->type(), [&] { return *result; });
  }
  if (name.starts_with("str")) {
    const Type type = name == "strstr" ? Type::builtin("char").pointer()
                                       : Type::builtin(name == "strlen" ? "std::size_t" : "int");
    return evaluator.typed(type, [&] { return on_c_strings(evaluator, name, arguments); });
  }
  const Number first = evaluator.number(arguments[0]);
  if (wanted == 2) return extreme(evaluator, written, first, evaluator.number(arguments[1]));
  if (is_one_of(name, tests)) return classify(evaluator, name, first);
  return is_real_function(name) ? of_real(evaluator, written, first)
                                : absolute(evaluator, written, evaluator.promote(first));
}

}  // namespace sonde::expr
