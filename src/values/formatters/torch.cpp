#include "values/arrays/torch.h"

#include <array>

#include "base/error.h"
#include "values/formatter.h"
#include "values/scalars.h"

namespace sonde::values {
namespace {

Contents tensor(const Object& object) {
  const std::optional<Array> array = read_tensor(object.memory(), object.word(0));
  if (!array) return {.text = "undefined"};
  return {.form = Contents::Form::array, .array = array};
}

// The sizes and the strides are arrays in a packed accessor, and pointers in the other.
std::vector<std::int64_t> extents(const Object& member, std::int64_t count) {
  const Address start = member.type.kind() == Type::Kind::array ? member.address : member.number();
  const Type type = member.type.target();
  std::vector<std::int64_t> numbers;
  for (std::int64_t i = 0; i < count; ++i) {
    numbers.push_back(static_cast<std::int64_t>(member.at(start + i * type.size(), type).number()));
  }
  return numbers;
}

Contents accessor(const Object& object) {
  const Object data = object.inner({"data_"});
  const std::optional<ElementType> element = element_type_of(data.type.target());
  if (!element) throw Error(ErrorCode::unsupported, "its elements are not numbers");
  const auto is_base = [](const Member& member) {
    return member.is_base && member.type.template_name().ends_with("AccessorBase");
  };
  const Object sizes = object.inner({"sizes_"});
  std::int64_t rank = static_cast<std::int64_t>(sizes.type.length());
  if (rank == 0) {
    // Newer versions put the type of the sizes first.
    const Type base = object.search(is_base).value_or(object).type;
    rank = base.number_argument(element_type_of(base.argument(0)) ? 1 : 2);
  }
  Array array{.element = *element,
              .shape = extents(sizes, rank),
              .strides = extents(object.inner({"strides_"}), rank),
              .data = data.number()};
  for (std::int64_t& stride : array.strides) stride *= static_cast<std::int64_t>(element->size);
  check_shape(array);
  return {.form = Contents::Form::array, .array = array};
}

constexpr std::array torch_table = {
    Formatter{"at::Tensor at::TensorBase", tensor},
    Formatter{"at::TensorAccessor at::GenericPackedTensorAccessor "
              "torch::headeronly::detail::TensorAccessor "
              "torch::headeronly::detail::GenericPackedTensorAccessor",
              accessor},
};

}  // namespace

std::span<const Formatter> torch_formatters() {
  return torch_table;
}

}  // namespace sonde::values
