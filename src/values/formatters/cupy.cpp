// The arrays that CuPy's generated kernels take.
#include <array>

#include "base/error.h"
#include "values/formatter.h"
#include "values/scalars.h"

namespace sonde::values {
namespace {

// CArray<T, rank, ...>. One of rank 0 has neither sizes nor strides.
Contents cupy_kernel_array(const Object& object) {
  const Type element_class = object.type.argument(0);
  const std::string name = element_class.name();
  std::optional<ElementType> element = element_type_of(element_class);
  if (name == "float16" || name == "bfloat16") element = element_type(name);
  if (!element) throw Error(ErrorCode::unsupported, "its elements are not numbers");
  Array array{.element = *element, .data = object.inner({"data_"}).number(), .device = "cuda"};
  const auto rank = static_cast<std::size_t>(object.type.number_argument(1));
  for (std::size_t axis = 0; axis < rank; ++axis) {
    array.shape.push_back(static_cast<std::int64_t>(object.inner({"shape_"}).word(axis)));
    array.strides.push_back(static_cast<std::int64_t>(object.inner({"strides_"}).word(axis)));
  }
  check_shape(array);
  return {.form = Contents::Form::array, .array = array};
}

constexpr std::array cupy_table = {Formatter{"CArray", cupy_kernel_array}};

}  // namespace

std::span<const Formatter> cupy_formatters() {
  return cupy_table;
}

}  // namespace sonde::values
