#include "values/arrays/dlpack.h"

#include <dlpack/dlpack.h>

#include <cstddef>
#include <map>

#include "values/object.h"

namespace sonde::values {
namespace {

// These came after the version of the header that Debian 12 has.
constexpr int boolean_code = 6;
constexpr int float8_e4m3fn_code = 10;
constexpr int float8_e5m2_code = 12;

ElementType element_of(const DLDataType& type) {
  static const std::map<int, std::string> sized = {{kDLInt, "int"},
                                                   {kDLUInt, "uint"},
                                                   {kDLFloat, "float"},
                                                   {kDLBfloat, "bfloat"},
                                                   {kDLComplex, "complex"}};
  static const std::map<int, std::string> whole = {{boolean_code, "bool"},
                                                   {float8_e4m3fn_code, "float8_e4m3fn"},
                                                   {float8_e5m2_code, "float8_e5m2"}};
  if (type.lanes != 1) return {.name = "vector"};
  // DLPack's wide floats are IEEE's, and not long doubles.
  if (type.bits > (type.code == kDLComplex ? 128 : 64)) return {.name = "unknown"};
  if (sized.contains(type.code))
    return element_type(sized.at(type.code) + std::to_string(type.bits));
  return element_type(whole.contains(type.code) ? whole.at(type.code) : "unknown");
}

std::string device_of(int type, int id) {
  static const std::map<int, std::string> names = {{kDLCPU, "cpu"},      {kDLCUDA, "cuda"},
                                                   {kDLCUDAHost, "cpu"}, {kDLROCM, "rocm"},
                                                   {kDLROCMHost, "cpu"}, {kDLCUDAManaged, "cuda"}};
  const std::string name = names.contains(type) ? names.at(type) : "device";
  return name == "cpu" ? name : name + ":" + std::to_string(id);
}

}  // namespace

Array read_dl_tensor(const Memory& memory, Address tensor) {
  const auto fields = memory.read<DLTensor>(tensor);
  // As a number, since the program's may be none of the header's enumerators.
  const auto device_type = memory.read<int>(tensor + offsetof(DLTensor, device));
  expect_sane(device_type > 0 && fields.dtype.bits > 0);
  const auto address_of = [](const void* pointer) { return reinterpret_cast<Address>(pointer); };
  const auto rank = static_cast<std::size_t>(fields.ndim);
  Array array =
      dense_array(element_of(fields.dtype), read_extents(memory, address_of(fields.shape), rank),
                  address_of(fields.data) + fields.byte_offset);
  array.device = device_of(device_type, fields.device.device_id);
  if (fields.strides == nullptr) return array;
  array.strides = read_extents(memory, address_of(fields.strides), rank);
  for (std::int64_t& stride : array.strides)
    stride *= static_cast<std::int64_t>(array.element.size);
  return array;
}

}  // namespace sonde::values
