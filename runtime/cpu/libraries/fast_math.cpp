#include <cmath>

#include "sonde_cpu/entry_points.h"

// Under --use_fast_math, the host's code in a kernel's file calls this for powf too.
extern "C" float sonde_cpu_fast_powf(float x, float y) noexcept {
  const bool is_undefined = x < 0 || std::isnan(x) || std::isnan(y) || (x == 1 && std::isinf(y)) ||
                            (y == 0 && (x == 0 || std::isinf(x)));
  if (!sonde_cpu_on_device()) return std::pow(x, y);
  if (is_undefined) return NAN;
  return y == 2 ? x * x : std::pow(std::abs(x), y);
}
