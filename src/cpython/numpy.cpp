#include "cpython/numpy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cpython/literals.h"
#include "cpython/tables.h"

namespace sonde::cpython {
namespace {

constexpr std::size_t most_dimensions = 64;
constexpr std::size_t elements_shown = 8;

// What follows the header of an array, and of its type. NumPy's ABI fixes both.
struct ArrayFields {
  Address data;
  std::uint32_t dimension_count;
  Address dimensions;
  Address strides;
  Address base;
  Address element_type;
};

struct ElementFields {
  Address scalar_type;
  char kind;
  char code;
  char byte_order;
};

template <class T>
std::string number_at(Objects& objects, Address address) {
  return fmt::format("{}", objects.get<T>(address));
}

// Empty for a type that isn't a plain number.
std::string element_at(Objects& objects, Address address, char code) {
  switch (code) {
    case '?':
      return objects.get<std::uint8_t>(address) != 0 ? "True" : "False";
    case 'b':
      return number_at<std::int8_t>(objects, address);
    case 'B':
      return number_at<std::uint8_t>(objects, address);
    case 'h':
      return number_at<std::int16_t>(objects, address);
    case 'H':
      return number_at<std::uint16_t>(objects, address);
    case 'i':
      return number_at<std::int32_t>(objects, address);
    case 'I':
      return number_at<std::uint32_t>(objects, address);
    case 'l':
    case 'q':
      return number_at<std::int64_t>(objects, address);
    case 'L':
    case 'Q':
      return number_at<std::uint64_t>(objects, address);
    case 'f':
      return with_point(number_at<float>(objects, address));
    case 'd':
      return float_literal(objects.get<double>(address));
    case 'g':
      return with_point(number_at<long double>(objects, address));
    default:
      return {};
  }
}

// Nothing past the last element, counting with the last index fastest.
std::optional<Address> element_address(Objects& objects, const ArrayFields& array,
                                       const std::vector<std::size_t>& shape, std::size_t index) {
  Address address = array.data;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 0) return std::nullopt;
    address += index % shape[axis] * objects.get<std::uint64_t>(array.strides + axis * word_size);
    index /= shape[axis];
  }
  return index == 0 ? std::optional(address) : std::nullopt;
}

// The mask of a numpy.ma array is one flag for all of it, or an array of the same shape.
bool is_masked(Objects& objects, Address array, const std::vector<std::size_t>& shape,
               std::size_t index) {
  const auto is_masked_array = [&](Address base) {
    return objects.type_at(base).name == "MaskedArray";
  };
  if (std::ranges::none_of(objects.type_of(array).mro, is_masked_array)) return false;
  const std::vector<Binding> bindings = attributes(objects, array);
  const auto mask = std::ranges::find(bindings, "_mask", &Binding::name);
  if (mask == bindings.end()) Reader::corrupt(array);
  const Offset payload = objects.layout().value.payload;
  if (objects.builtin_base(mask->object, "numpy.ndarray") == nullptr)
    return objects.get<std::uint8_t>(mask->object, payload) != 0;
  const auto flags = objects.get<ArrayFields>(mask->object, payload);
  if (flags.dimension_count != shape.size()) Reader::corrupt(array);
  return objects.get<std::uint8_t>(element_address(objects, flags, shape, index).value_or(0)) != 0;
}

}  // namespace

void write_array(Repr& repr, Address array) {
  Objects& objects = repr.objects();
  const Offset payload = objects.layout().value.payload;
  const auto fields = objects.get<ArrayFields>(array, payload);
  const auto element = objects.get<ElementFields>(fields.element_type, payload);
  if (fields.dimension_count > most_dimensions) Reader::corrupt(array);
  std::vector<std::size_t> shape;
  for (std::int64_t axis = 0; axis < fields.dimension_count; ++axis) {
    shape.push_back(objects.count(fields.dimensions, axis * word_size));
  }

  repr.doubt();
  repr.add(fmt::format("<{} {} ({}{})", objects.type_of(array).short_name(),
                       objects.type_at(element.scalar_type).short_name(), fmt::join(shape, ", "),
                       shape.size() == 1 ? "," : ""));
  // The elements may be out of reach, in a core or a device's memory, while the shape is not.
  attempt([&] {
    for (std::size_t i = 0; i <= elements_shown && element.byte_order != '>'; ++i) {
      const std::optional<Address> address = element_address(objects, fields, shape, i);
      const std::string text = address ? element_at(objects, *address, element.code) : "";
      if (text.empty()) break;
      const bool is_hidden = is_masked(objects, array, shape, i);
      repr.add(i == 0 ? ": " : ", ");
      repr.add(i == elements_shown ? "..." : is_hidden ? "--" : text);
    }
  });
  repr.add(">");
}

void write_scalar(Repr& repr, Address scalar, char code) {
  Objects& objects = repr.objects();
  repr.doubt();  // NumPy 1 and 2 write it differently
  repr.add(fmt::format("{}({})", objects.type_of(scalar).short_name(),
                       element_at(objects, scalar + objects.layout().value.payload, code)));
}

}  // namespace sonde::cpython
