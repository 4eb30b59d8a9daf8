#include <array>

#include "base/error.h"
#include "values/formatter.h"
#include "values/scalars.h"

namespace sonde::values {
namespace {

constexpr std::int64_t row_major = 1;

// A size is a template argument where it is fixed, and else a member.
std::int64_t extent(const Object& object, std::string_view member, const Type& matrix,
                    std::size_t argument) {
  const auto fixed = static_cast<std::int32_t>(matrix.number_argument(argument));
  return fixed >= 0 ? fixed : static_cast<std::int64_t>(object.inner({member}).word(0));
}

std::int64_t held_number(const Object& holder) {
  const std::optional<Object> value = holder.member("m_value");
  return value ? static_cast<std::int64_t>(value->number()) : holder.type.number_argument(1);
}

// A stride of 0 is the natural one.
Contents laid_out(const Type& matrix, Address data, std::array<std::int64_t, 2> shape,
                  std::int64_t outer, std::int64_t inner) {
  const std::optional<ElementType> element = element_type_of(matrix.argument(0));
  if (!element) throw Error(ErrorCode::unsupported, "its elements are not numbers");
  const bool by_rows = (matrix.number_argument(3) & row_major) != 0;
  if (inner == 0) inner = 1;
  if (outer == 0) outer = inner * shape.at(by_rows ? 1 : 0);
  const auto size = static_cast<std::int64_t>(element->size);
  Array array{.element = *element,
              .shape = {shape[0], shape[1]},
              .strides = {(by_rows ? outer : inner) * size, (by_rows ? inner : outer) * size},
              .data = data};
  if (matrix.number_argument(2) == 1) {
    array.shape.pop_back();
    array.strides.pop_back();
  }
  check_shape(array);
  return {.form = Contents::Form::array, .array = array};
}

Contents matrix(const Object& object) {
  const Object data = object.inner({"m_data"});
  const Address start = data.type.kind() == Type::Kind::pointer ? data.number() : data.address;
  return laid_out(
      object.type, start,
      {extent(object, "m_rows", object.type, 1), extent(object, "m_cols", object.type, 2)}, 0, 0);
}

Contents map(const Object& object) {
  return laid_out(object.type.argument(0), object.inner({"m_data"}).number(),
                  {held_number(object.inner({"m_rows"})), held_number(object.inner({"m_cols"}))},
                  held_number(object.inner({"m_outer"})), held_number(object.inner({"m_inner"})));
}

constexpr std::array eigen_table = {
    Formatter{"Eigen::Matrix Eigen::Array", matrix},
    Formatter{"Eigen::Map Eigen::Ref", map},
};

}  // namespace

std::span<const Formatter> eigen_formatters() {
  return eigen_table;
}

}  // namespace sonde::values
