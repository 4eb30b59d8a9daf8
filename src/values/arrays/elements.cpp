// The numbers that arrays are made of.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "cpython/literals.h"
#include "values/arrays/array.h"

namespace sonde::values {
namespace {

using ElementKind = ElementType::Kind;

template <class T>
T load(const char* bytes, std::size_t size = sizeof(T)) {
  T value{};
  std::memcpy(&value, bytes, size);
  return value;
}

std::int64_t load_signed(const char* bytes, std::size_t size) {
  const std::size_t unused = 64 - size * 8;
  return static_cast<std::int64_t>(load<std::uint64_t>(bytes, size) << unused) >> unused;
}

double short_float(unsigned bits, unsigned exponent_bits, unsigned fraction_bits,
                   bool has_infinity) {
  const unsigned top = (1U << exponent_bits) - 1;
  const unsigned one = 1U << fraction_bits;
  const unsigned exponent = (bits >> fraction_bits) & top;
  const unsigned fraction = bits & (one - 1);
  const int scale = static_cast<int>(std::max(exponent, 1U) - top / 2 - fraction_bits);
  double size = std::ldexp(exponent == 0 ? fraction : one + fraction, scale);
  if (exponent == top && has_infinity) size = fraction == 0 ? INFINITY : NAN;
  if (exponent == top && fraction == one - 1) size = NAN;
  return (bits >> (exponent_bits + fraction_bits)) != 0 ? -size : size;
}

std::string float_text(double value, std::size_t size) {
  if (std::isnan(value)) return "nan";
  const std::string text = size == 8   ? fmt::format("{}", value)
                           : size == 4 ? fmt::format("{}", static_cast<float>(value))
                                       : fmt::format("{:.5g}", value);
  return cpython::with_point(text);
}

}  // namespace

ElementType element_type(std::string_view name) {
  static const std::vector<ElementType> known = {
      {"bool", ElementKind::boolean, 1},
      {"int8", ElementKind::signed_integer, 1},
      {"int16", ElementKind::signed_integer, 2},
      {"int32", ElementKind::signed_integer, 4},
      {"int64", ElementKind::signed_integer, 8},
      {"uint8", ElementKind::unsigned_integer, 1},
      {"uint16", ElementKind::unsigned_integer, 2},
      {"uint32", ElementKind::unsigned_integer, 4},
      {"uint64", ElementKind::unsigned_integer, 8},
      {"float16", ElementKind::floating, 2},
      {"float32", ElementKind::floating, 4},
      {"float64", ElementKind::floating, 8},
      {"float128", ElementKind::floating, 16},  // NumPy's name for a long double
      {"bfloat16", ElementKind::bfloat16, 2},
      {"float8_e4m3fn", ElementKind::float8_e4m3fn, 1},
      {"float8_e5m2", ElementKind::float8_e5m2, 1},
      {"complex32", ElementKind::complex, 4},
      {"complex64", ElementKind::complex, 8},
      {"complex128", ElementKind::complex, 16},
      {"complex256", ElementKind::complex, 32},
  };
  const auto found = std::ranges::find(known, name, &ElementType::name);
  return found != known.end() ? *found : ElementType{.name = std::string(name)};
}

double number_value(const ElementType& type, const char* bytes) {
  switch (type.kind) {
    case ElementKind::signed_integer:
      return static_cast<double>(load_signed(bytes, type.size));
    case ElementKind::floating:
      if (type.size == 2) return short_float(load<std::uint16_t>(bytes), 5, 10, true);
      if (type.size > 8) return static_cast<double>(load<long double>(bytes));
      return type.size == 4 ? load<float>(bytes) : load<double>(bytes);
    case ElementKind::bfloat16:
      return short_float(load<std::uint16_t>(bytes), 8, 7, true);
    case ElementKind::float8_e4m3fn:
      return short_float(load<std::uint8_t>(bytes), 4, 3, false);
    case ElementKind::float8_e5m2:
      return short_float(load<std::uint8_t>(bytes), 5, 2, true);
    default:
      return static_cast<double>(load<std::uint64_t>(bytes, std::min<std::size_t>(type.size, 8)));
  }
}

std::string number_text(const ElementType& type, std::string bytes) {
  switch (type.kind) {
    case ElementKind::boolean:
      return bytes[0] != 0 ? "True" : "False";
    case ElementKind::signed_integer:
      return std::to_string(load_signed(bytes.data(), type.size));
    case ElementKind::unsigned_integer:
      return std::to_string(load<std::uint64_t>(bytes.data(), type.size));
    case ElementKind::complex: {
      const ElementType half{.kind = ElementKind::floating, .size = type.size / 2};
      const std::string imaginary = number_text(half, bytes.substr(half.size));
      return number_text(half, bytes) + (imaginary.starts_with('-') ? "" : "+") + imaginary + "j";
    }
    default:
      if (type.size > 8 && std::isfinite(load<long double>(bytes.data())))
        return cpython::with_point(fmt::format("{}", load<long double>(bytes.data())));
      return float_text(number_value(type, bytes.data()), type.size);
  }
}

void normalise(const Array& array, char* bytes, std::size_t count) {
  const ElementType& type = array.element;
  if (!type.swapped && !array.negated && !array.conjugated) return;
  const std::size_t parts = type.kind == ElementKind::complex ? 2 : 1;
  const std::size_t size = type.size / parts;
  for (std::size_t i = 0; i < count * parts; ++i) {
    char* part = bytes + i * size;
    if (type.swapped) std::reverse(part, part + size);
    if (array.negated == (array.conjugated && i % parts == 1)) continue;
    if (type.kind == ElementKind::signed_integer || type.kind == ElementKind::unsigned_integer) {
      const std::uint64_t negative = -load<std::uint64_t>(part, size);
      std::memcpy(part, &negative, size);
    } else {
      part[size - 1] = static_cast<char>(static_cast<unsigned char>(part[size - 1]) ^ 0x80U);
    }
  }
}

}  // namespace sonde::values
