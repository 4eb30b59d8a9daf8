// A tensor or an array, whoever made it: where its elements are and how they are laid out.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "target/memory.h"

namespace sonde::values {

struct Scene;

struct ElementType {
  enum class Kind {
    other,
    boolean,
    signed_integer,
    unsigned_integer,
    floating,
    bfloat16,
    float8_e4m3fn,
    float8_e5m2,
    complex,
  };
  std::string name;  // NumPy's: "float32"
  Kind kind = Kind::other;
  std::size_t size = 0;
  bool swapped = false;  // big-endian

  [[nodiscard]] bool is_number() const { return kind != Kind::other; }
};

struct Array {
  ElementType element;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;  // in bytes
  Address data = 0;
  std::string device = "cpu";
  std::string why_no_values;
  std::shared_ptr<const Memory> gathered;  // holds `data`, if the program has it only in pieces
  // PyTorch applies these two when an element is read.
  bool negated = false;
  bool conjugated = false;
  std::vector<std::int64_t> lower_bounds;  // of a whole Fortran array; otherwise empty

  [[nodiscard]] std::int64_t count() const;
};

// Of kind `other` if the name is unknown.
ElementType element_type(std::string_view name);
// Not for a complex number.
double number_value(const ElementType& type, const char* bytes);
std::string number_text(const ElementType& type, std::string bytes);

Array dense_array(const ElementType& element, std::vector<std::int64_t> shape, Address data);
// Both throw for a shape that no array has.
void check_shape(const Array& array);
std::vector<std::int64_t> read_extents(const Memory& memory, Address start, std::size_t rank);
Array row_of(const Array& array, std::int64_t index);
// "(2, 3)"
std::string shape_text(const std::vector<std::int64_t>& shape);

// Where its elements can be read. Null if they can't.
const Memory* memory_of(const Scene& scene, const Array& array);
// Makes elements that were read from memory what the program would see: little-endian, and signed.
void normalise(const Array& array, char* bytes, std::size_t count);

// The shape, type and device, and then `elements_text`, which has the corners of a large array.
std::string array_text(const Scene& scene, const Array& array);
std::string elements_text(const Scene& scene, const Array& array);

}  // namespace sonde::values
