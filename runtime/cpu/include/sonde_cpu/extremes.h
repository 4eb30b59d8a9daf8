// The DPX functions: the greatest or least of three values, or of a sum and a value. A `_relu` form
// gives no negative result.
#pragma once

#include "bits.h"

#define SONDE_CPU_EXTREME(way, suffix, T, choose, add) \
  inline T __vi##way##3_##suffix(T a, T b, T c) {      \
    return choose(choose(a, b), c);                    \
  }                                                    \
  inline T __viadd##way##_##suffix(T a, T b, T c) {    \
    return choose(static_cast<T>(add(a, b)), c);       \
  }
#define SONDE_CPU_RELU(way, suffix, T, choose, greater)    \
  inline T __vi##way##_##suffix##_relu(T a, T b) {         \
    return greater(choose(a, b), 0);                       \
  }                                                        \
  inline T __vi##way##3_##suffix##_relu(T a, T b, T c) {   \
    return greater(__vi##way##3_##suffix(a, b, c), 0);     \
  }                                                        \
  inline T __viadd##way##_##suffix##_relu(T a, T b, T c) { \
    return greater(__viadd##way##_##suffix(a, b, c), 0);   \
  }
// These also say whether they chose the first.
#define SONDE_CPU_CHOICE(way, sign, T, choose)                                              \
  inline T __vib##way##_##sign##32(T a, T b, bool* is_first) {                              \
    *is_first = choose(a, b) == a;                                                          \
    return choose(a, b);                                                                    \
  }                                                                                         \
  inline unsigned int __vib##way##_##sign##16x2(unsigned int a, unsigned int b, bool* high, \
                                                bool* low) {                                \
    const unsigned int chosen = __v##way##sign##2(a, b);                                    \
    *high = (chosen ^ a) >> 16 == 0;                                                        \
    *low = ((chosen ^ a) & 0xffff) == 0;                                                    \
    return chosen;                                                                          \
  }
#define SONDE_CPU_EXTREMES(way)                                                          \
  SONDE_CPU_EXTREME(way, s32, int, sonde_cpu::way##_of, sonde_cpu::wrapped_sum)          \
  SONDE_CPU_EXTREME(way, u32, unsigned int, sonde_cpu::way##_of, sonde_cpu::wrapped_sum) \
  SONDE_CPU_EXTREME(way, s16x2, unsigned int, __v##way##s2, __vadd2)                     \
  SONDE_CPU_EXTREME(way, u16x2, unsigned int, __v##way##u2, __vadd2)                     \
  SONDE_CPU_RELU(way, s32, int, sonde_cpu::way##_of, sonde_cpu::max_of)                  \
  SONDE_CPU_RELU(way, s16x2, unsigned int, __v##way##s2, __vmaxs2)                       \
  SONDE_CPU_CHOICE(way, s, int, sonde_cpu::way##_of)                                     \
  SONDE_CPU_CHOICE(way, u, unsigned int, sonde_cpu::way##_of)

namespace sonde_cpu {

template <class T>
T max_of(T a, T b) {
  return a < b ? b : a;
}
template <class T>
T min_of(T a, T b) {
  return b < a ? b : a;
}
inline unsigned int wrapped_sum(unsigned int a, unsigned int b) {
  return a + b;
}

}  // namespace sonde_cpu

SONDE_CPU_EXTREMES(max)
SONDE_CPU_EXTREMES(min)
#undef SONDE_CPU_EXTREMES
#undef SONDE_CPU_CHOICE
#undef SONDE_CPU_RELU
#undef SONDE_CPU_EXTREME
