// What a graphical front end draws of an array, as JSON. It sees one plane at a time: the last two
// axes, at an index of the others. A vector is one column.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "values/arrays/array.h"

namespace sonde::values {

// The plane's statistics, heat map and histogram. An index that is short is filled with zeros.
std::string picture_json(const Scene& scene, const Array& array,
                         const std::vector<std::int64_t>& index);

struct Window {
  std::int64_t row = 0;
  std::int64_t column = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

// The elements in the window, as `print` writes them. No others are read.
std::string cells_json(const Scene& scene, const Array& array,
                       const std::vector<std::int64_t>& index, Window window);

// Throws if the plane has no such cell.
Address address_of_cell(const Array& array, const std::vector<std::int64_t>& index,
                        std::int64_t row, std::int64_t column);

}  // namespace sonde::values
