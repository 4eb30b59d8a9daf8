// Python objects and arrays, as the C API and the binding libraries hold them.
#include <array>

#include "base/error.h"
#include "values/arrays/dlpack.h"
#include "values/arrays/numpy.h"
#include "values/formatter.h"
#include "values/scalars.h"

namespace sonde::values {
namespace {

Contents object_pointer(const Object& object) {
  if (object.word(0) == 0) return {.text = "0x0"};
  return {.form = Contents::Form::python, .python = object.word(0)};
}

Contents dl_tensor(const Object& object) {
  return {.form = Contents::Form::array, .array = read_dl_tensor(object.memory(), object.address)};
}

Contents nanobind_array(const Object& object) {
  if (object.inner({"m_handle"}).number() == 0) return {.text = "empty"};
  return dl_tensor(object.inner({"m_dltensor"}));
}

Contents nanobind_view(const Object& object) {
  const Object data = object.inner({"m_data"});
  const Object shape = object.inner({"m_shape"});
  const std::optional<ElementType> element = element_type_of(data.type.target());
  if (!element) throw Error(ErrorCode::unsupported, "its elements are not numbers");
  const std::size_t rank = shape.type.length();
  Array array{.element = *element,
              .shape = read_extents(object.memory(), shape.address, rank),
              .strides = read_extents(object.memory(), object.inner({"m_strides"}).address, rank),
              .data = data.number()};
  for (std::int64_t& stride : array.strides) stride *= static_cast<std::int64_t>(element->size);
  check_shape(array);
  return {.form = Contents::Form::array, .array = array};
}

Contents buffer(const Object& object) {
  return {.form = Contents::Form::array, .array = read_buffer(object.memory(), object.address)};
}

// The slice doesn't know its rank, but its unused sizes are never set. Its owner's rank bounds it.
Contents cython_memoryview(const Object& object) {
  const Object owner = object.inner({"memview"});
  if (owner.number() == 0) return {.text = "<not set>"};
  Array array = read_buffer(object.memory(), owner.target().inner({"view"}).address);
  const Memory& memory = object.memory();
  array.shape = read_extents(memory, object.inner({"shape"}).address, array.shape.size());
  array.strides = read_extents(memory, object.inner({"strides"}).address, array.shape.size());
  while (array.shape.size() > 1 && array.shape.back() == 0 && array.strides.back() == 0) {
    array.shape.pop_back();
    array.strides.pop_back();
  }
  array.data = object.inner({"data"}).number();
  return {.form = Contents::Form::array, .array = array};
}

constexpr std::array bindings_table = {
    Formatter{
        "_object* tagPyArrayObject* tagPyArrayObject_fields* pybind11::handle nanobind::handle "
        "boost::python::api::object_base",
        object_pointer},
    Formatter{"nanobind::ndarray", nanobind_array},
    Formatter{"nanobind::ndarray_view", nanobind_view},
    Formatter{"DLTensor", dl_tensor},
    Formatter{"Py_buffer bufferinfo", buffer},
    Formatter{"__Pyx_memviewslice", cython_memoryview},
};

}  // namespace

std::span<const Formatter> python_formatters() {
  return bindings_table;
}

}  // namespace sonde::values
