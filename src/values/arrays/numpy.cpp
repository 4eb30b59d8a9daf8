#include "values/arrays/numpy.h"

#include "base/text.h"

namespace sonde::values {
namespace {

// What follows the header of an array, and of its type. NumPy's ABI fixes both.
struct ArrayFields {
  Address data;
  std::uint32_t rank;
  Address shape;
  Address strides;
  Address base;
  Address element;
};

struct ElementFields {
  Address scalar_type;
  char kind;
  char code;
  char byte_order;
};

ElementType element_of_code(char code) {
  constexpr std::string_view codes = "?bBhHiIlLqQefdFD";
  constexpr std::string_view names =
      "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 int64 uint64 float16 float32 float64 "
      "complex64 complex128";
  return contains(codes, {&code, 1}) ? element_type(split(names, ' ')[codes.find(code)])
                                     : ElementType{};
}

}  // namespace

std::optional<Array> read_numpy_array(const Memory& memory, Address object, Address header) {
  const auto fields = memory.read<ArrayFields>(object + header);
  const auto element = memory.read<ElementFields>(fields.element + header);
  // The short floats of JAX and TensorFlow are types of the package ml_dtypes.
  const std::string scalar =
      memory.read_c_string(memory.read<Address>(element.scalar_type + header + 8), 64);
  Array array{.element = scalar.starts_with("numpy.") ? element_of_code(element.code)
                                                      : element_type(split(scalar, '.').back()),
              .shape = read_extents(memory, fields.shape, fields.rank),
              .strides = read_extents(memory, fields.strides, fields.rank),
              .data = fields.data};
  array.element.swapped = element.byte_order == '>';
  check_shape(array);
  return array.element.is_number() ? std::optional(array) : std::nullopt;
}

ElementType element_of_format(std::string_view format, std::size_t size) {
  const bool swapped = format.starts_with('>') || format.starts_with('!');
  if (!format.empty() && contains("@=<>!", format.substr(0, 1))) format.remove_prefix(1);
  const std::string bits = std::to_string(size * 8);
  ElementType element{.name = std::string(format), .size = size};
  if (format == "?") element = element_type("bool");
  if (format == "Zf" || format == "Zd") element = element_type("complex" + bits);
  if (format.size() == 1 && contains("bhilqn", format)) element = element_type("int" + bits);
  if (format.size() == 1 && contains("BHILQN", format)) element = element_type("uint" + bits);
  if (format.size() == 1 && contains("efd", format)) element = element_type("float" + bits);
  element.swapped = swapped;
  return element;
}

}  // namespace sonde::values
