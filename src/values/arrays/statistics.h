#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "values/arrays/array.h"

namespace sonde::values {

struct Statistics {
  struct Oddity {
    std::int64_t count = 0;
    std::int64_t first = 0;
  };
  // Of the finite elements.
  std::int64_t count = 0;
  double least = std::numeric_limits<double>::infinity();
  double greatest = -std::numeric_limits<double>::infinity();
  long double sum = 0;
  Oddity nans;
  Oddity infinities;
};

Statistics statistics_of(const Scene& scene, const Array& array);
std::string statistics_text(const Array& array, const Statistics& statistics);

}  // namespace sonde::values
