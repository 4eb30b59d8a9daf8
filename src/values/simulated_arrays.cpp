#include "values/simulated_arrays.h"

#include <algorithm>
#include <map>

#include "values/object.h"
#include "values/python.h"

namespace sonde::values {
namespace {

std::optional<cpython::PythonValue> nested_attribute(const Scene& scene, cpython::PythonValue value,
                                                     std::initializer_list<std::string_view> path) {
  constexpr std::size_t most_attributes = 32;
  for (const std::string_view name : path) {
    const auto attributes = scene.python()->children(value.object, 0, most_attributes);
    const auto found = std::ranges::find(attributes, name, &cpython::PythonVariable::name);
    if (found == attributes.end()) return std::nullopt;
    value = found->value;
  }
  return value;
}

std::optional<Array> nested_array(const Scene& scene, const cpython::PythonValue& value,
                                  std::initializer_list<std::string_view> path) {
  const auto inner = nested_attribute(scene, value, path);
  return inner ? python_array(scene.memory, inner->object) : std::nullopt;
}

std::optional<Array> triton_block(const Scene& scene, const cpython::PythonValue& value) {
  // The interpreter keeps the floats that NumPy lacks as their bits.
  static const std::map<std::string, std::string> short_floats = {
      {"'bf16'", "bfloat16"}, {"'fp8e4nv'", "float8_e4m3fn"}, {"'fp8e5'", "float8_e5m2"}};
  if (auto parameter = nested_array(scene, value, {"handle", "tensor"})) return parameter;
  std::optional<Array> array = nested_array(scene, value, {"handle", "data"});
  const auto type = nested_attribute(scene, value, {"type"});
  const auto name = nested_attribute(scene, value, {"dtype", "name"});
  if (!array || !type || !name) return std::nullopt;
  if (const auto known = short_floats.find(name->text); known != short_floats.end()) {
    array->element = element_type(known->second);
  } else if (name->text.starts_with("'fp8")) {
    return std::nullopt;
  }
  if (type->type != "block_type" && array->count() == 1) array->shape = array->strides = {};
  return array;
}

}  // namespace

std::optional<Array> simulated_array(const Scene& scene, const cpython::PythonValue& value) {
  if (value.type == "tensor") return triton_block(scene, value);
  if (value.type == "FakeCUDAArray") return nested_array(scene, value, {"_ary"});
  if (value.type == "FakeWithinKernelCUDAArray")
    return nested_array(scene, value, {"_item", "_ary"});
  return std::nullopt;
}

}  // namespace sonde::values
