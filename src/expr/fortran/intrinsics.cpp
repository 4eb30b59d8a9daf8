// The intrinsic functions that help in finding a fault.
#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "expr/fortran/evaluator.h"

namespace sonde::expr::fortran {
namespace {

constexpr std::string_view inquiries =
    "allocated associated present size shape lbound ubound len kind loc huge tiny epsilon";
constexpr std::string_view reductions = "sum product minval maxval minloc maxloc any all count";
constexpr std::string_view elementals =
    "abs sqrt exp log sin cos tan real dble int nint floor ceiling aimag isnan ieee_is_nan "
    "ieee_is_finite len_trim trim";
constexpr std::string_view binaries = "mod modulo min max dot_product";

double limit_of(const std::string& name, const Datum& real) {
  if (name == "huge") return real.size == 4 ? FLT_MAX : DBL_MAX;
  if (name == "tiny") return real.size == 4 ? FLT_MIN : DBL_MIN;
  return real.size == 4 ? FLT_EPSILON : DBL_EPSILON;
}

[[noreturn]] void refuse_argument(const std::string& name, const Datum& argument) {
  fail(fmt::format("{} doesn't take a {}{}", name, argument.type_name(), argument.bounds_text()));
}

template <class T>
T mathematical(const std::string& name, T x) {
  if (name == "sqrt" || name == "exp") return name == "sqrt" ? std::sqrt(x) : std::exp(x);
  return name == "log"   ? std::log(x)
         : name == "sin" ? std::sin(x)
         : name == "cos" ? std::cos(x)
                         : std::tan(x);
}

// A NaN counts only if there is nothing else, as in gfortran.
std::size_t extreme_of(const std::vector<Scalar>& elements, bool is_integer, bool least) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < elements.size(); ++i) {
    const Scalar& a = elements[least ? i : best];
    const Scalar& b = elements[least ? best : i];
    const bool replaces_nan =
        std::isnan(elements[best].number.real()) && !std::isnan(elements[i].number.real());
    if (replaces_nan || (is_integer ? a.whole < b.whole : a.number.real() < b.number.real()))
      best = i;
  }
  return best;
}

}  // namespace

bool is_intrinsic(std::string_view name) {
  return is_one_of(name, inquiries) || is_one_of(name, reductions) || is_one_of(name, elementals) ||
         is_one_of(name, binaries);
}

std::optional<Datum> Evaluator::inquiry(const std::string& name, std::span<const Node> arguments) {
  if (!is_one_of(name, inquiries)) return std::nullopt;
  Datum datum = evaluate(arguments.front());
  const auto whole = [&](std::int64_t number) {
    return scalar(Category::integer, number > INT32_MAX || number < INT32_MIN ? 8 : 4, {number});
  };
  if (is_one_of(name, "allocated associated present") && datum.lack != "optimized out") {
    if (arguments.size() > 1)
      fail(fmt::format("here {} takes one argument", name), "Compare two places with loc().");
    return scalar(Category::logical, 4,
                  {name == "present" ? datum.lack != "not present"
                                     : !is_one_of(datum.lack.substr(datum.lack.find(' ') + 1),
                                                  "allocated associated present")});
  }
  if (name == "kind")
    return whole(static_cast<std::int64_t>(datum.category == Category::character ? 1
                                           : datum.category == Category::complex ? datum.size / 2
                                                                                 : datum.size));
  if (name == "huge" && datum.category == Category::integer)
    return scalar(datum.category, datum.size, {INT64_MAX >> (64 - 8 * datum.size)});
  if (is_one_of(name, "huge tiny epsilon")) {
    if (datum.category != Category::real) refuse_argument(name, datum);
    return scalar(datum.category, datum.size, {.number = limit_of(name, datum)});
  }
  if (!datum.lack.empty()) require_value(datum, arguments.front().source);
  if (name == "loc" && !Temporaries::holds(datum.address))
    return whole(static_cast<std::int64_t>(datum.address));
  if (name == "len" && datum.category == Category::character)
    return whole(static_cast<std::int64_t>(datum.size));
  if (datum.axes.empty() || name == "loc" || name == "len") refuse_argument(name, datum);
  if (arguments.size() > 1 && name != "shape") {
    const std::int64_t dimension = index(arguments[1]);
    if (dimension < 1 || dimension > std::ssize(datum.axes))
      fail(fmt::format("{} has no dimension {}", arguments.front().source, dimension));
    datum.axes = {datum.axes[dimension - 1]};
  }
  if (name != "lbound") require_value(datum, arguments.front().source);
  if (name == "size") return whole(datum.count());
  std::vector<std::int64_t> numbers;
  for (Axis& axis : datum.axes) {
    if (axis.extent == 0 && !axis.is_open) axis.lower = 1;
    numbers.push_back(name == "shape" ? axis.extent : name == "lbound" ? axis.lower : axis.upper());
  }
  return arguments.size() > 1 && name != "shape" ? whole(numbers.front()) : integers(numbers);
}

std::optional<Datum> Evaluator::reduction(const std::string& name, const Datum& array) {
  if (!is_one_of(name, reductions)) return std::nullopt;
  const bool is_logical = is_one_of(name, "any all count");
  const bool is_ordered = name.starts_with('m');
  if (array.axes.empty() ||
      (is_logical ? array.category != Category::logical : !array.is_number()) ||
      (is_ordered && array.category == Category::complex))
    refuse_argument(name, array);
  const std::vector<Scalar> elements = elements_of(array);
  if (is_logical) {
    const std::int64_t count =
        std::ranges::count_if(elements, [](const Scalar& each) { return each.whole != 0; });
    if (name == "count") return scalar(Category::integer, 4, {count});
    return scalar(Category::logical, 4,
                  {name == "any" ? count > 0 : count == std::ssize(elements)});
  }
  if (is_ordered) {
    if (elements.empty()) fail("the array is empty");
    auto best = static_cast<std::int64_t>(
        extreme_of(elements, array.category == Category::integer, name.starts_with("min")));
    if (name.ends_with("val")) return scalar(array.category, array.size, elements[best]);
    std::vector<std::int64_t> position;
    for (const Axis& axis : array.axes) {
      position.push_back(best % axis.extent + 1);
      best /= axis.extent;
    }
    return integers(position);
  }
  // Each partial result is rounded to the array's kind, as the program's own would be.
  const bool is_sum = name == "sum";
  const bool is_single = array.size == (array.category == Category::complex ? 8 : 4);
  std::uint64_t whole = is_sum ? 0 : 1;
  std::complex<double> number = is_sum ? 0 : 1;
  for (const Scalar& each : elements) {
    whole = is_sum ? whole + static_cast<std::uint64_t>(each.whole)
                   : whole * static_cast<std::uint64_t>(each.whole);
    number = is_sum                                ? number + each.number
             : array.category == Category::complex ? number * each.number
                                                   : number.real() * each.number.real();
    if (is_single) number = {static_cast<float>(number.real()), static_cast<float>(number.imag())};
  }
  return scalar(array.category, array.size, {static_cast<std::int64_t>(whole), number});
}

// `kind` is 0 if none is given.
Datum Evaluator::elemental(const std::string& name, const Datum& argument, std::int64_t kind) {
  const Category from = argument.category;
  const bool is_complex = from == Category::complex;
  if (is_one_of(name, "trim len_trim") ? from != Category::character || !argument.axes.empty()
                                       : !argument.is_number())
    refuse_argument(name, argument);
  std::vector<Scalar> elements = elements_of(argument);
  if (from == Category::character) {
    const std::size_t length = elements.front().text.find_last_not_of(' ') + 1;
    return name == "trim" ? scalar(from, length, elements.front())
                          : scalar(Category::integer, 4, {static_cast<std::int64_t>(length)});
  }
  Datum type = argument;
  const auto become = [&](Category category, std::size_t size) {
    type = {category, kind != 0 ? static_cast<std::size_t>(kind) : size, 0, argument.axes};
  };
  if (is_one_of(name, "int real dble")) {
    become(name == "int" ? Category::integer : Category::real, name == "dble" ? 8
                                                               : is_complex && name == "real"
                                                                   ? argument.size / 2
                                                                   : 4);
    return temporary_like(scope_.memory(), type, elements, from);
  }
  const bool rounds = is_one_of(name, "nint floor ceiling");
  const bool tests = name.starts_with('i');
  if (name != "abs" && (from == Category::integer ||
                        (name == "aimag" ? !is_complex : is_complex && (rounds || tests))))
    refuse_argument(name, argument);
  if (is_complex && is_one_of(name, "abs aimag")) become(Category::real, argument.size / 2);
  if (rounds || tests) become(rounds ? Category::integer : Category::logical, 4);
  for (Scalar& each : elements) {
    const double real = each.number.real();
    if (tests) {
      each = {name == "ieee_is_finite" ? std::isfinite(real) : std::isnan(real)};
    } else if (rounds) {
      each.number = name == "nint"    ? std::round(real)
                    : name == "floor" ? std::floor(real)
                                      : std::ceil(real);
    } else if (name == "abs") {
      each = {each.whole < 0 && each.whole != INT64_MIN ? -each.whole : each.whole,
              std::abs(each.number)};
    } else {
      each.number = name == "aimag" ? each.number.imag()
                    : is_complex    ? mathematical(name, each.number)
                                    : mathematical(name, real);
    }
  }
  return temporary_like(scope_.memory(), type, elements, rounds ? Category::real : type.category);
}

Datum Evaluator::intrinsic(const std::string& name, std::span<const Node> arguments) {
  const bool is_binary = is_one_of(name, binaries);
  const bool takes_kind = is_one_of(name, "int real nint floor ceiling");
  const std::size_t most =
      is_one_of(name, "min max")                                                    ? SIZE_MAX
      : is_binary || takes_kind || is_one_of(name, "size lbound ubound associated") ? 2
                                                                                    : 1;
  if (arguments.size() < (is_binary ? 2U : 1U) || arguments.size() > most)
    fail(fmt::format("here {} doesn't take {} argument{}", name, arguments.size(),
                     arguments.size() == 1 ? "" : "s"));
  if (std::optional<Datum> answer = inquiry(name, arguments)) return *answer;
  Datum first = value_of(arguments.front());
  if (std::optional<Datum> answer = reduction(name, first)) return *answer;
  if (name == "dot_product") {
    if (first.category == Category::complex || first.axes.size() != 1) refuse_argument(name, first);
    return reduction("sum", operate("*", first, value_of(arguments[1]))).value();
  }
  if (is_binary) {
    for (const Node& other : arguments.subspan(1)) first = operate(name, first, value_of(other));
    return first;
  }
  const std::int64_t kind = arguments.size() > 1 ? index(arguments[1]) : 0;
  if (arguments.size() > 1 && kind != 4 && kind != 8)
    fail(fmt::format("Sonde can't calculate with kind {}", kind));
  return elemental(name, first, kind);
}

}  // namespace sonde::expr::fortran
