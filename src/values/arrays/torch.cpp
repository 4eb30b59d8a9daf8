#include "values/arrays/torch.h"

#include <bit>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "values/object.h"

namespace sonde::values {
namespace {

constexpr std::size_t inline_rank = 5;

// The end of a TensorImpl, which has kept this layout since 1.13.
struct Geometry {
  std::uint64_t rank;
  std::int64_t extents[2 * inline_rank];  // NOLINT(*-avoid-c-arrays): or a pointer to them
  std::int64_t storage_offset;
  std::int64_t count;
  std::uint16_t scalar_type;
  std::int8_t device_type;
  std::int8_t device_index;
  std::int8_t has_device;
};

// Up to PyTorch 2.1 the device is in a c10::optional, whose flag comes first. Where a 1 ends it,
// the two agree or it is a std::optional: the one device with an index of 1 is a GPU, of type 1.
Geometry with_flag_last(Geometry geometry) {
  if (geometry.has_device != 1 && geometry.device_type == 1) {
    geometry.device_type = geometry.device_index;
    geometry.device_index = std::exchange(geometry.has_device, 1);
  }
  return geometry;
}

std::string word_at(std::string_view words, std::size_t index, std::string_view otherwise) {
  const std::vector<std::string_view> all = split(words, ' ');
  return std::string(index < all.size() ? all[index] : otherwise);
}

std::optional<Array> array_of(const Memory& memory, Address place, const Geometry& geometry) {
  constexpr std::string_view scalar_types =
      "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool "
      "qint8 quint8 qint32 bfloat16 quint4x2 quint2x4 bits1x8 bits2x4 bits4x2 bits8 bits16 "
      "float8_e5m2 float8_e4m3fn float8_e5m2fnuz float8_e4m3fnuz uint16 uint32 uint64";
  constexpr std::string_view devices =
      "cpu cuda mkldnn opengl opencl ideep hip fpga maia xla vulkan metal xpu mps meta hpu";
  if (geometry.has_device != 1 || geometry.device_type < 0 || geometry.scalar_type > 255) return {};
  const bool is_inline = geometry.rank <= inline_rank;
  const Address sizes = is_inline ? place + 8 : static_cast<Address>(geometry.extents[0]);
  try {
    Array array{
        .element = element_type(word_at(scalar_types, geometry.scalar_type, "unknown")),
        .shape = read_extents(memory, sizes, geometry.rank),
        .strides = read_extents(memory, sizes + 8 * (is_inline ? inline_rank : geometry.rank),
                                geometry.rank),
        .device = word_at(devices, static_cast<std::uint8_t>(geometry.device_type), "device")};
    check_shape(array);
    if (geometry.device_index >= 0) array.device += ":" + std::to_string(geometry.device_index);
    return array.count() == geometry.count ? std::optional(array) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The dispatch keys' numbers change with each release, but not this order: Conjugate, Negative,
// ZeroTensor, ADInplaceOrView, AutogradOther, Autograd. A tensor has the fourth and the last.
void apply_dispatch_keys(Array& array, std::uint64_t keys) {
  const auto in_place = static_cast<int>(std::bit_width(keys & (keys >> 2U))) - 1;
  constexpr int backend_bits = 20;
  if (in_place < backend_bits) return;
  const auto has = [&](int before) {
    return ((keys >> static_cast<unsigned>(in_place - before)) & 1U) != 0;
  };
  array.conjugated = has(3);
  array.negated = has(2);
}

void find_data(const Memory& memory, Address impl, const Geometry& geometry, Array& array) {
  // The counts of references take one word, or in older releases two.
  for (const Address header : {16, 24}) {
    const auto storage = memory.read<Address>(impl + header);
    if (!dynamic_type_name(memory, storage).ends_with("StorageImpl")) continue;
    const auto size = static_cast<std::int64_t>(array.element.size);
    for (std::int64_t& stride : array.strides) stride *= size;
    array.data = memory.read<Address>(storage + header);
    if (array.data == 0) break;
    array.data += geometry.storage_offset * size;
    return;
  }
  if (array.count() > 0) array.why_no_values = "it has no data";
}

}  // namespace

std::optional<Array> read_tensor(const Memory& memory, Address impl) {
  const std::string type = dynamic_type_name(memory, impl);
  if (type == "c10::UndefinedTensorImpl") return std::nullopt;
  expect_sane(contains(type, "Tensor"));
  for (const Address offset : {56, 64, 72, 48, 80}) {
    const Geometry geometry = with_flag_last(memory.read<Geometry>(impl + offset));
    std::optional<Array> array = array_of(memory, impl + offset, geometry);
    if (!array) continue;
    if (type != "c10::TensorImpl") {
      array->why_no_values = "its elements are held by a " + type;
      return array;
    }
    find_data(memory, impl, geometry, *array);
    // One word of flags may lie between.
    const Address after = impl + offset + sizeof geometry;
    const auto keys = memory.read<std::uint64_t>(after);
    apply_dispatch_keys(*array, keys >> 24U != 0 ? keys : memory.read<std::uint64_t>(after + 8));
    return array;
  }
  throw Error(ErrorCode::evaluation, "a tensor whose shape can't be read");
}

Address python_tensor_impl(const Memory& memory, Address fields) {
  // In older releases a flag comes before the tensor.
  const auto first = memory.read<Address>(fields);
  const bool is_impl = contains(dynamic_type_name(memory, first), "Tensor");
  return is_impl ? first : memory.read<Address>(fields + 8);
}

std::optional<Array> read_python_tensor(const Memory& memory, Address fields) {
  return read_tensor(memory, python_tensor_impl(memory, fields));
}

std::optional<Address> gradient_of(const Memory& memory, Address impl) {
  // The autograd record follows the storage, and has the gradient after a name.
  for (const Address header : {16, 24}) {
    if (!dynamic_type_name(memory, memory.read<Address>(impl + header)).ends_with("StorageImpl"))
      continue;
    const auto record = memory.read<Address>(impl + header + 8);
    if (record == 0) return 0;
    for (const Address offset : {40, 16}) {  // by the ABI of std::string
      const auto gradient = memory.read<Address>(record + offset);
      const std::string type = dynamic_type_name(memory, gradient);
      if (type.ends_with("TensorImpl")) return type == "c10::UndefinedTensorImpl" ? 0 : gradient;
    }
  }
  return std::nullopt;
}

}  // namespace sonde::values
