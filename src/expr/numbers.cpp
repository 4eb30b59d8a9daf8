#include "expr/numbers.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "base/text.h"
#include "expr/enumerations.h"
#include "expr/tokens.h"
#include "values/dies.h"

namespace sonde::expr {
namespace {

constexpr std::size_t long_double_bytes = 10;

// Calls `use` with a zero of the C++ type that a real of this size has.
template <class Use>
auto with_real_type(std::size_t size, const Use& use) {
  if (size == sizeof(float)) return use(0.0F);
  return size == sizeof(double) ? use(0.0) : use(0.0L);
}

int rank_of(const Type& type) {
  return static_cast<int>(type.size()) + (contains(type.plain().name(), "long long") ? 1 : 0);
}

Type integer_type(int rank, bool has_sign) {
  const char* name = rank <= 4 ? "int" : rank == 8 ? "long" : rank == 9 ? "long long" : "__int128";
  return Type::builtin(fmt::format("{}{}", has_sign ? "" : "unsigned ", name));
}

// Compilers give plain `unsigned int` to an enumeration whose type is not fixed.
bool enumerators_fit_int(const Type& type) {
  Dwarf_Die die = type.plain().die().value_or(Dwarf_Die{});
  if (dwarf_hasattr(&die, DW_AT_enum_class) != 0) return false;
  if (type.target().name() != "unsigned int" && type.target().size() != 0) return false;
  bool fits = true;
  values::each_child(die, [&](Dwarf_Die each) {
    fits = fits && values::number_in(each, DW_AT_const_value).value_or(0) <= INT32_MAX;
  });
  return fits && !has_fixed_type(die);
}

Number real_literal(const std::string& text) {
  char* end = nullptr;
  const long double longest = std::strtold(text.c_str(), &end);
  const std::string_view suffix = end;
  if (suffix == "l") return {.type = Type::builtin("long double"), .real = longest};
  if (suffix == "f")
    return {.type = Type::builtin("float"), .real = std::strtof(text.c_str(), &end)};
  if (!suffix.empty()) fail(fmt::format("syntax error: {} is not a number", text));
  return {.type = Type::builtin("double"), .real = std::strtod(text.c_str(), &end)};
}

Bits shifted(std::string_view sign, const Number& left, const Number& count) {
  if (count.bits >= left.type.size() * 8) {
    fail(fmt::format("shifting a value of {} bits by {} is undefined", left.type.size() * 8,
                     static_cast<std::int64_t>(count.bits)));
  }
  const auto places = static_cast<unsigned>(count.bits);
  if (sign == "<<") return left.bits << places;
  return is_signed(left.type) ? static_cast<Bits>(static_cast<SignedBits>(left.bits) >> places)
                              : left.bits >> places;
}

Bits divided(std::string_view sign, const Number& left, const Number& right) {
  if (right.bits == 0) fail("Division by zero");
  if (!is_signed(left.type)) return sign == "/" ? left.bits / right.bits : left.bits % right.bits;
  const auto top = static_cast<SignedBits>(left.bits);
  const auto bottom = static_cast<SignedBits>(right.bits);
  if (bottom == -1 && top != 0 && integer(left.type, -left.bits).bits == left.bits)
    fail("the division overflows: the lowest value of its type is divided by -1");
  return static_cast<Bits>(sign == "/" ? top / bottom : top % bottom);
}

}  // namespace

bool is_integer(const Type& type) {
  const TypeKind kind = type.kind();
  return kind == TypeKind::boolean || kind == TypeKind::character ||
         kind == TypeKind::enumeration || kind == TypeKind::signed_integer ||
         kind == TypeKind::unsigned_integer;
}

bool is_signed(const Type& type) {
  const TypeKind kind = type.kind();
  if (kind == TypeKind::enumeration) return type.target().size() == 0 || is_signed(type.target());
  return kind == TypeKind::character || kind == TypeKind::signed_integer;
}

bool is_scalar(const Type& type) {
  if (type.kind() != TypeKind::floating)
    return is_integer(type) || type.kind() == TypeKind::pointer;
  return type.size() == 4 || type.size() == 8 || type.plain().name() == "long double";
}

Number integer(const Type& type, Bits bits) {
  const unsigned spare = 128 - 8 * std::clamp<std::size_t>(type.size(), 1, sizeof bits);
  bits <<= spare;
  return {type, is_signed(type) ? static_cast<Bits>(static_cast<SignedBits>(bits) >> spare)
                                : bits >> spare};
}

Number integer(std::string_view builtin, Bits bits) {
  return integer(Type::builtin(builtin), bits);
}

Number number_literal(std::string_view written) {
  std::string text;
  for (const unsigned char letter : written) {
    if (letter != '\'') text += static_cast<char>(std::tolower(letter));
  }
  const int base = text.starts_with("0x")   ? 16
                   : text.starts_with("0b") ? 2
                   : text[0] == '0'         ? 8
                                            : 10;
  if (text.find_first_of(base == 16 ? ".p" : ".e") != std::string::npos) return real_literal(text);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data() + (base == 16 || base == 2 ? 2 : 0),
                                            text.data() + text.size(), value, base);
  if (error == std::errc::result_out_of_range)
    fail(fmt::format("{} is too large for any type", written));
  std::string suffix = end;
  const bool is_unsigned = std::erase(suffix, 'u') == 1;
  if (error != std::errc() || (!suffix.empty() && suffix != "l" && suffix != "ll" && suffix != "z"))
    fail(fmt::format("syntax error: {} is not a number", written));
  for (const int rank : {4, 8, 9, 16}) {
    if (rank < (suffix.empty() ? 4 : suffix == "ll" ? 9 : 8)) continue;
    for (const bool has_sign : {true, false}) {
      if (has_sign ? is_unsigned : !is_unsigned && base == 10) continue;
      Number number = integer(integer_type(rank, has_sign), value);
      if (number.bits == value) return number;
    }
  }
  fail(fmt::format("{} is too large for any type", written));
}

Number read_number(const Object& object) {
  const Type& type = object.type;
  if (type.kind() == TypeKind::floating) {
    return {.type = type, .real = with_real_type(type.size(), [&](auto zero) -> long double {
                            return object.memory().read<decltype(zero)>(object.address);
                          })};
  }
  const bool is_wide = type.size() > 8 && object.bit_count == 0;
  Number number =
      integer(type, is_wide ? object.memory().read<Bits>(object.address) : object.number());
  number.width = object.bit_count;
  return number;
}

std::string bytes_of(const Number& number) {
  std::string bytes(number.type.size(), '\0');
  if (!number.is_real()) {
    std::memcpy(bytes.data(), &number.bits, std::min(bytes.size(), sizeof number.bits));
    return bytes;
  }
  with_real_type(bytes.size(), [&](auto real) {
    real = static_cast<decltype(real)>(number.real);
    std::memcpy(bytes.data(), &real, std::min(sizeof real, long_double_bytes));
  });
  return bytes;
}

std::string literal_for(const Number& number) {
  const std::string type = number.type.plain().name();
  if (number.is_pointer()) return fmt::format("{:#x}", number.address());
  if (!number.is_real()) {
    if (number.type.size() > 8) fail("a 128-bit integer can't be passed on to gdb");
    return fmt::format("(({}){:#x})", type, number.address());
  }
  if (std::isnan(number.real)) return fmt::format("(({})(0.0/0))", type);
  if (std::isinf(number.real)) return fmt::format("(({})({}.0/0))", type, number.real < 0 ? -1 : 1);
  return fmt::format("(({}){:.20e}l)", type, number.real);
}

Type promoted(const Type& type, unsigned width, bool in_cpp) {
  if (type.kind() == TypeKind::floating)
    return Type::builtin(type.size() == 4 ? "float" : type.size() == 8 ? "double" : "long double");
  if (type.kind() == TypeKind::enumeration && in_cpp && enumerators_fit_int(type))
    return Type::builtin("int");
  if (type.size() < 4 || (width > 0 && width < 32)) return Type::builtin("int");
  return integer_type(width == 32 ? 4 : rank_of(type), is_signed(type));
}

Type common_type(const Type& first, const Type& second) {
  const bool first_is_real = first.kind() == TypeKind::floating;
  if (first_is_real != (second.kind() == TypeKind::floating)) return first_is_real ? first : second;
  if (first_is_real) return first.size() > second.size() ? first : second;
  const bool has_sign = first.size() == second.size()
                            ? is_signed(first) && is_signed(second)
                            : is_signed(first.size() > second.size() ? first : second);
  return integer_type(std::max(rank_of(first), rank_of(second)), has_sign);
}

Number converted(const Number& number, const Type& type) {
  if (type.kind() == TypeKind::boolean) return integer(type, number.is_true() ? 1 : 0);
  if (type.kind() == TypeKind::floating) {
    if (number.is_pointer()) fail("a pointer can't become a floating-point number");
    return {.type = type, .real = with_real_type(type.size(), [&](auto zero) -> long double {
                            using Real = decltype(zero);
                            if (number.is_real()) return static_cast<Real>(number.real);
                            return is_signed(number.type)
                                       ? static_cast<Real>(static_cast<SignedBits>(number.bits))
                                       : static_cast<Real>(number.bits);
                          })};
  }
  if (!number.is_real()) return integer(type, number.bits);
  if (type.kind() == TypeKind::pointer) fail("a floating-point number can't become a pointer");
  const long double whole = std::trunc(number.real);
  const long double limit =
      std::ldexp(1.0L, static_cast<int>(8 * type.size()) - (is_signed(type) ? 1 : 0));
  if (std::isnan(whole) || whole >= limit || whole < (is_signed(type) ? -limit : 0))
    fail(fmt::format("{} is outside the range of {}, so converting it is undefined", number.real,
                     type.name()));
  return integer(type, whole < 0 ? static_cast<Bits>(static_cast<SignedBits>(whole))
                                 : static_cast<Bits>(whole));
}

Number calculate(std::string_view sign, const Number& left, const Number& right) {
  if (left.is_real() || right.is_real()) {
    if (sign.size() != 1 || !contains("+-*/", sign))
      fail(fmt::format("`{}` takes integers, not floating-point numbers", sign));
    return {.type = left.type,
            .real = with_real_type(left.type.size(), [&](auto zero) -> long double {
              const auto a = static_cast<decltype(zero)>(left.real);
              const auto b = static_cast<decltype(zero)>(right.real);
              return sign == "+" ? a + b : sign == "-" ? a - b : sign == "*" ? a * b : a / b;
            })};
  }
  switch (sign[0]) {
    case '+':
      return integer(left.type, left.bits + right.bits);
    case '-':
      return integer(left.type, left.bits - right.bits);
    case '*':
      return integer(left.type, left.bits * right.bits);
    case '&':
      return integer(left.type, left.bits & right.bits);
    case '|':
      return integer(left.type, left.bits | right.bits);
    case '^':
      return integer(left.type, left.bits ^ right.bits);
    case '<':
    case '>':
      return integer(left.type, shifted(sign, left, right));
    default:
      return integer(left.type, divided(sign, left, right));
  }
}

bool is_comparison(std::string_view sign) {
  return sign == "==" || sign == "!=" || sign == "<" || sign == "<=" || sign == ">" || sign == ">=";
}

bool compare(std::string_view sign, const Number& left, const Number& right) {
  const auto holds = [sign](auto a, auto b) {
    if (sign == "==" || sign == "!=") return (a == b) == (sign == "==");
    if (sign.size() == 2 && a == b) return true;
    return sign[0] == '<' ? a < b : a > b;
  };
  if (left.is_real()) return holds(left.real, right.real);
  if (!is_signed(left.type)) return holds(left.bits, right.bits);
  return holds(static_cast<SignedBits>(left.bits), static_cast<SignedBits>(right.bits));
}

}  // namespace sonde::expr
