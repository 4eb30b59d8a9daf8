#include "values/arrays/dlpack.h"

#include <map>

#include "values/object.h"

namespace sonde::values {
namespace {

struct DlTensor {
  Address data;
  std::int32_t device_type;
  std::int32_t device_id;
  std::uint32_t rank;
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
  Address shape;
  Address strides;
  std::uint64_t byte_offset;
};

ElementType element_of(const DlTensor& tensor) {
  static const std::map<int, std::string> sized = {
      {0, "int"}, {1, "uint"}, {2, "float"}, {4, "bfloat"}, {5, "complex"}};
  static const std::map<int, std::string> whole = {
      {6, "bool"}, {10, "float8_e4m3fn"}, {12, "float8_e5m2"}};
  if (tensor.lanes != 1) return {.name = "vector"};
  if (sized.contains(tensor.code)) {
    return element_type(sized.at(tensor.code) + std::to_string(tensor.bits));
  }
  return element_type(whole.contains(tensor.code) ? whole.at(tensor.code) : "unknown");
}

std::string device_of(const DlTensor& tensor) {
  static const std::map<int, std::string> names = {{1, "cpu"},   {2, "cuda"}, {3, "cpu"},
                                                   {10, "rocm"}, {11, "cpu"}, {13, "cuda"}};
  const std::string name =
      names.contains(tensor.device_type) ? names.at(tensor.device_type) : "device";
  return name == "cpu" ? name : name + ":" + std::to_string(tensor.device_id);
}

}  // namespace

Array read_dl_tensor(const Memory& memory, Address tensor) {
  const auto fields = memory.read<DlTensor>(tensor);
  expect_sane(fields.device_type > 0 && fields.bits > 0);
  Array array = dense_array(element_of(fields), read_extents(memory, fields.shape, fields.rank),
                            fields.data + fields.byte_offset);
  array.device = device_of(fields);
  if (fields.strides == 0) return array;
  array.strides = read_extents(memory, fields.strides, fields.rank);
  for (std::int64_t& stride : array.strides)
    stride *= static_cast<std::int64_t>(array.element.size);
  return array;
}

}  // namespace sonde::values
