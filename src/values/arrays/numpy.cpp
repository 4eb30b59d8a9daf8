#include "values/arrays/numpy.h"

#include "base/text.h"
#include "values/object.h"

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

struct BufferFields {
  Address data;
  Address owner;
  std::int64_t size;
  std::int64_t element_size;
  std::int32_t is_read_only;
  std::uint32_t rank;
  Address format;
  Address shape;
  Address strides;
  Address suboffsets;
};

std::vector<std::int64_t> numbers_in(std::string_view text) {
  std::vector<std::int64_t> numbers;
  for (const std::string_view word : split(text, ' ')) {
    if (const auto number = parse_integer(word)) numbers.push_back(*number);
  }
  return numbers;
}

ElementType element_of_code(char code) {
  constexpr std::string_view codes = "?bBhHiIlLqQefdFDgG";
  constexpr std::string_view names =
      "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 int64 uint64 float16 float32 float64 "
      "complex64 complex128 float128 complex256";
  return contains(codes, {&code, 1}) ? element_type(split(names, ' ')[codes.find(code)])
                                     : ElementType{};
}

}  // namespace

ElementType read_numpy_type(const Memory& memory, Address dtype, Address header) {
  const auto element = memory.read<ElementFields>(dtype + header);
  // The short floats of JAX and TensorFlow are types of the package ml_dtypes.
  const std::string scalar =
      memory.read_c_string(memory.read<Address>(element.scalar_type + header + 8), 64);
  ElementType type = scalar.starts_with("numpy.") ? element_of_code(element.code)
                                                  : element_type(split(scalar, '.').back());
  type.swapped = element.byte_order == '>';
  return type;
}

std::optional<Array> read_numpy_array(const Memory& memory, Address object, Address header) {
  const auto fields = memory.read<ArrayFields>(object + header);
  Array array{.element = read_numpy_type(memory, fields.element, header),
              .shape = read_extents(memory, fields.shape, fields.rank),
              .strides = read_extents(memory, fields.strides, fields.rank),
              .data = fields.data};
  check_shape(array);
  return array.element.is_number() ? std::optional(array) : std::nullopt;
}

Array read_buffer(const Memory& memory, Address buffer) {
  const auto fields = memory.read<BufferFields>(buffer);
  expect_sane(fields.element_size > 0);
  const std::string format = fields.format != 0 ? memory.read_c_string(fields.format, 64) : "B";
  Array array = dense_array(element_of_format(format, fields.element_size),
                            fields.shape != 0 || fields.rank == 0
                                ? read_extents(memory, fields.shape, fields.rank)
                                : std::vector{fields.size / fields.element_size},
                            fields.data);
  if (fields.strides != 0 && fields.shape != 0)
    array.strides = read_extents(memory, fields.strides, fields.rank);
  if (fields.suboffsets != 0) array.why_no_values = "its rows are reached through pointers";
  return array;
}

Array parse_cuda_array(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ';');
  expect_sane(parts.size() == 4 && parts[0].size() > 2);
  const std::size_t kind = std::string_view("biufc").find(parts[0][1]);
  const std::string bits = std::to_string(parse_integer(parts[0].substr(2)).value_or(0) * 8);
  ElementType element{.name = std::string(parts[0])};
  if (kind != std::string_view::npos) {
    element = element_type(std::string(split("bool int uint float complex", ' ')[kind]) +
                           (kind == 0 ? "" : bits));
  }
  Array array = dense_array(element, numbers_in(parts[1]), parse_integer(parts[3]).value_or(0));
  if (numbers_in(parts[2]).size() == array.shape.size()) array.strides = numbers_in(parts[2]);
  array.device = "cuda";
  return array;
}

Array parse_listed_array(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ';');
  expect_sane(parts.size() == 5);
  Array array = dense_array(element_type(parts[0]), numbers_in(parts[1]),
                            parse_integer(parts[2]).value_or(0));
  array.device = parts[3];
  array.why_no_values = parts[4];
  return array;
}

ElementType element_of_format(std::string_view format, std::size_t size) {
  const bool swapped = format.starts_with('>') || format.starts_with('!');
  if (!format.empty() && contains("@=<>!", format.substr(0, 1))) format.remove_prefix(1);
  const std::string bits = std::to_string(size * 8);
  ElementType element{.name = std::string(format), .size = size};
  if (format == "?") element = element_type("bool");
  if (format == "Zf" || format == "Zd" || format == "Zg") element = element_type("complex" + bits);
  if (format.size() == 1 && contains("bhilqn", format)) element = element_type("int" + bits);
  if (format.size() == 1 && contains("BHILQN", format)) element = element_type("uint" + bits);
  if (format.size() == 1 && contains("efdg", format)) element = element_type("float" + bits);
  element.swapped = swapped;
  return element;
}

}  // namespace sonde::values
