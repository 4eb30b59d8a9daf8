// What half and bfloat16 share: a sign, an exponent and `fraction_bits` in 16 bits.
#pragma once

#include <math.h>

#include <type_traits>

#include "../vector_functions.h"
#include "atomics.h"
#include "bits.h"
#include "rounding.h"

namespace sonde_cpu {

template <int fraction_bits>
struct ShortFloat {
  static constexpr int bias = (1 << (14 - fraction_bits)) - 1;
  static constexpr unsigned int sign = 0x8000;
  static constexpr unsigned int not_a_number = 0x7fff;
  static constexpr unsigned int infinity = not_a_number >> fraction_bits << fraction_bits;

  static double power_of_two(int exponent) {
    return reinterpret<double>((exponent + 1023LL) << 52);
  }

  static float decode(unsigned int bits) {
    const unsigned int size = bits & ~sign;
    const int exponent = size < 1U << fraction_bits ? 1 : static_cast<int>(size >> fraction_bits);
    float value = static_cast<float>((size - ((exponent - 1) << fraction_bits)) *
                                     power_of_two(exponent - bias - fraction_bits));
    if (size >= infinity) value = size == infinity ? HUGE_VALF : NAN;
    return (bits & sign) != 0 ? -value : value;
  }

  // Rounds once. A carry out of the fraction moves into the exponent by itself.
  static unsigned short encode(double value, int mode = FE_TONEAREST) {
    if (__builtin_isnan(value)) return not_a_number;
    const bool is_negative = __builtin_signbit(value);
    const bool grows = mode == (is_negative ? FE_DOWNWARD : FE_UPWARD);
    int exponent = static_cast<int>(reinterpret<unsigned long long>(value) >> 52 & 0x7ff) - 1023;
    if (exponent < 1 - bias) exponent = 1 - bias;
    unsigned int size =
        mode == FE_TONEAREST || grows || __builtin_isinf(value) ? infinity : infinity - 1;
    if (exponent <= bias) {
      const double units = __builtin_fabs(value) * power_of_two(fraction_bits - exponent);
      size = ((exponent + bias - 1) << fraction_bits) +
             to_integer<unsigned int>(units, mode == FE_TONEAREST ? mode
                                             : grows              ? FE_UPWARD
                                                                  : FE_DOWNWARD);
    }
    return static_cast<unsigned short>(size | (is_negative ? sign : 0));
  }
};

// A double that rounds as the exact sum would: bits that it can't hold leave it odd.
inline double odd_sum(double a, double b) {
  const double sum = a + b;
  const double from_b = sum - a;
  const double lost = (a - (sum - from_b)) + (b - from_b);
  const long long bits = reinterpret<long long>(sum);
  if (!(lost < 0 || lost > 0) || (bits & 1) != 0) return sum;
  return reinterpret<double>(bits + ((lost < 0) == (sum < 0) ? 1 : -1));
}

// A double that rounds as the integer would: bits that it can't hold leave it odd.
template <class T>
double widen(T value) {
  if (!std::is_integral<T>::value || sizeof(T) < 8) return static_cast<double>(value);
  const double near = rounded(
      FE_TOWARDZERO, [](T a, T, T) { return static_cast<double>(a); }, value);
  return static_cast<T>(near) == value
             ? near
             : reinterpret<double>(reinterpret<unsigned long long>(near) | 1);
}

}  // namespace sonde_cpu
