// The two 8-bit floats. E5M2 is the top byte of a half. E4M3 has no infinity, and one NaN for each
// sign, so its largest exponent holds numbers too.
#pragma once

#include <math.h>

namespace sonde_cpu {

struct ByteFloat {
  int fraction_bits;  // 3 or 2

  int bias() const { return fraction_bits == 3 ? 7 : 15; }
  int largest() const { return fraction_bits == 3 ? 0x7e : 0x7b; }

  float decode(unsigned int bits) const {
    const int size = bits & 0x7f;
    const int exponent = size >> fraction_bits == 0 ? 1 : size >> fraction_bits;
    float value = ldexpf(static_cast<float>(size - ((exponent - 1) << fraction_bits)),
                         exponent - bias() - fraction_bits);
    if (size > largest()) value = fraction_bits == 2 && size == 0x7c ? HUGE_VALF : NAN;
    return (bits & 0x80) != 0 ? -value : value;
  }

  // To the nearest, and of two the even. What follows the largest is infinity, or NaN.
  unsigned char encode(double value, bool saturates) const {
    if (isnan(value)) return 0x7f;
    const double magnitude = fmin(fabs(value), 0x100000);
    const int exponent = ilogb(fmax(magnitude, ldexp(1, 1 - bias())));
    int size = ((exponent + bias() - 1) << fraction_bits) +
               static_cast<int>(nearbyint(ldexp(magnitude, fraction_bits - exponent)));
    if (size > largest()) size = largest() + (saturates ? 0 : 1);
    return static_cast<unsigned char>(size | (signbit(value) ? 0x80 : 0));
  }
};

}  // namespace sonde_cpu
