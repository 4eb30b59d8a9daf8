// Tensors, accessors, Eigen's matrices, and slices of anything that holds numbers.
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "expr/library.h"
#include "values/arrays/slice.h"
#include "values/python.h"
#include "values/scalars.h"
#include "values/user_formatters.h"

namespace sonde::expr {
namespace {

using values::Array;
using ElementKind = values::ElementType::Kind;

enum class Family : std::uint8_t { none, tensor, accessor, eigen, python, slice };

Family family_of(const Value& self) {
  if (self.array) return self.role == Value::Role::accessor ? Family::accessor : Family::slice;
  if (self.is_foreign) return Family::none;
  if (self.type().kind() == TypeKind::pointer)
    return values::is_python_object(self.type().target()) ? Family::python : Family::none;
  const std::string name = class_of(self);
  if (is_one_of(name, "at::Tensor at::TensorBase")) return Family::tensor;
  if (name.ends_with("TensorAccessor")) return Family::accessor;
  if (is_one_of(name, "Eigen::Matrix Eigen::Array Eigen::Map Eigen::Ref")) return Family::eigen;
  if (name == "nvcuda::wmma::fragment") return Family::slice;
  const bool is_pythons = name.starts_with("pybind11::") || name.starts_with("nanobind::") ||
                          is_one_of(name, "__Pyx_memviewslice DLTensor Py_buffer bufferinfo");
  return is_pythons || (!name.empty() && values::has_user_formatter(self.type())) ? Family::python
                                                                                  : Family::none;
}

std::optional<Array> array_in(const Value& self) {
  if (self.array || self.is_foreign) return self.array;
  const values::Contents contents = values::contents_of(self.object);
  if (contents.form != values::Contents::Form::python) return contents.array;
  return values::python_array(self.object.memory(), contents.python);
}

Array required_array(const Value& self) {
  const std::optional<Array> array = array_in(self);
  if (!array)
    fail(family_of(self) == Family::tensor ? "the tensor is undefined"
                                           : "it holds no array of numbers");
  return *array;
}

// Unknown for an element that C has no type for.
Type type_of_element(const values::ElementType& element) {
  if (element.kind == ElementKind::boolean) return Type::builtin("bool");
  if (element.kind == ElementKind::floating && element.size > 2)
    return Type::builtin(element.size == 4   ? "float"
                         : element.size == 8 ? "double"
                                             : "long double");
  const bool is_whole =
      element.kind == ElementKind::signed_integer || element.kind == ElementKind::unsigned_integer;
  return is_whole ? Type::builtin(element.name + "_t") : Type();
}

// Of a pointer, a C array or a smart pointer.
std::optional<Object> first_element(Evaluator& evaluator, const Value& self) {
  if (self.array || self.is_foreign) return std::nullopt;
  const Value pointer = evaluator.operand(self);
  if (pointer.type().kind() != TypeKind::pointer) return std::nullopt;
  return pointer.object.at(evaluator.number(pointer).address(), pointer.type().target());
}

// A C array's inner dimensions become axes.
std::optional<Array> rows_from(Object first, std::size_t count) {
  std::vector<std::int64_t> shape = {static_cast<std::int64_t>(count)};
  for (; first.type.kind() == TypeKind::array; first.type = first.type.target())
    shape.push_back(static_cast<std::int64_t>(first.type.length()));
  const std::optional<values::ElementType> element = values::element_type_of(first.type);
  return element ? std::optional(values::dense_array(*element, shape, first.address))
                 : std::nullopt;
}

values::Index index_of(Evaluator& evaluator, const Node& node) {
  if (node.kind == Node::Kind::ellipsis) return {.is_ellipsis = true};
  if (node.kind != Node::Kind::range) return {.bounds = {evaluator.index(node)}};
  values::Index range;
  for (const Node& bound : node.operands)
    range.bounds.push_back(
        bound.kind == Node::Kind::omitted ? std::nullopt : std::optional(evaluator.index(bound)));
  return range;
}

std::size_t axis_of(Evaluator& evaluator, const Array& array, const Node& node, bool wraps) {
  const auto rank = static_cast<std::int64_t>(array.shape.size());
  const std::int64_t axis = evaluator.index(node);
  if (axis >= rank || axis < (wraps ? -rank : 0))
    fail(
        fmt::format("dimension {} is outside the shape {}", axis, values::shape_text(array.shape)));
  return axis < 0 ? axis + rank : axis;
}

std::vector<std::int64_t> strides_in_elements(const Array& array) {
  if (array.element.size == 0 || !array.why_no_values.empty())
    fail("can't tell this array's strides");
  std::vector<std::int64_t> strides = array.strides;
  for (std::int64_t& stride : strides) stride /= static_cast<std::int64_t>(array.element.size);
  return strides;
}

bool is_contiguous(const Array& array) {
  const std::vector<std::int64_t> strides = strides_in_elements(array);
  std::int64_t expected = 1;
  for (std::size_t axis = strides.size(); axis-- > 0 && array.count() > 0;
       expected *= array.shape[axis]) {
    if (array.shape[axis] != 1 && strides[axis] != expected) return false;
  }
  return true;
}

// Answers one method of one array.
class ArrayQuery {
 public:
  ArrayQuery(Evaluator& evaluator, const Value& self, const MethodCall& call)
      : evaluator_(evaluator), self_(self), call_(call) {}

  std::optional<Value> of_tensor() {
    if (is("defined", 0))
      return evaluator_.typed(Type::builtin("bool"),
                              [&] { return evaluator_.boolean(array_in(self_).has_value()); });
    if (is("size stride", 1)) return extent("int64_t", true);
    if (is("sizes strides", 0)) return extents();
    if (is("numel", 0)) return as("int64_t", [](const Array& array) { return array.count(); });
    if (is("dim ndimension", 0))
      return as("int64_t", [](const Array& array) { return array.shape.size(); });
    if (is("is_contiguous", 0)) return as("bool", is_contiguous);
    if (is("is_cuda is_cpu is_meta", 0))
      return as("bool",
                [&](const Array& array) { return array.device.starts_with(call_.name.substr(3)); });
    if (is("element_size itemsize nbytes", 0)) {
      return as(call_.name == "element_size" ? "int64_t" : "std::size_t", [&](const Array& array) {
        if (array.element.size == 0) fail("can't tell the size of this tensor's elements");
        return array.element.size * (call_.name == "nbytes" ? array.count() : 1);
      });
    }
    if (is("data_ptr const_data_ptr mutable_data_ptr", 0))
      return data(call_.for_type.value_or(Type()));
    if (!is("item", 0) || !call_.for_type) return std::nullopt;
    return evaluator_.typed(*call_.for_type, [&, type = *call_.for_type] {
      Array one = required_array(self_);
      if (one.count() != 1)
        fail(fmt::format("item() needs one element, and the tensor has {}", one.count()));
      one.shape.clear();
      return evaluator_.temporary(converted(evaluator_.number({.array = one}), type));
    });
  }

  std::optional<Value> of_accessor() {
    const bool is_narrow = !self_.array && self_.object.inner({"sizes_"}).type.target().size() == 4;
    if (is("size stride", 1)) return extent(is_narrow ? "int32_t" : "int64_t", false);
    if (is("data", 0) && !self_.array) return Value{.object = self_.object.inner({"data_"})};
    return std::nullopt;
  }

  std::optional<Value> of_matrix() {
    if (is("size", 0)) return as("long", [](const Array& array) { return array.count(); });
    if (is("rows", 0)) return as("long", [](const Array& array) { return array.shape.front(); });
    if (is("cols", 0))
      return as("long",
                [](const Array& array) { return array.shape.size() > 1 ? array.shape[1] : 1; });
    if (is("data", 0)) return data(type_of_element(required_array(self_).element));
    return is("operator() coeff coeffRef", call_.arguments.size()) ? std::optional(element())
                                                                   : std::nullopt;
  }

  std::optional<Value> of_bindings_array() {
    const std::string name = class_of(self_);
    if (!is_one_of(name,
                   "pybind11::array pybind11::array_t nanobind::ndarray nanobind::ndarray_view"))
      return std::nullopt;
    const char* type = name.starts_with("pybind11") ? "long" : "std::size_t";
    if (is("shape", 1)) return extent(type, false);
    if (is("ndim", 0)) return as(type, [](const Array& array) { return array.shape.size(); });
    if (is("size", 0)) return as(type, [](const Array& array) { return array.count(); });
    return is("operator() at mutable_at", call_.arguments.size()) ? std::optional(element())
                                                                  : std::nullopt;
  }

 private:
  [[nodiscard]] bool is(std::string_view names, std::size_t arguments) const {
    return call_.arguments.size() == arguments && is_one_of(call_.name, names);
  }

  Value as(std::string_view type, const std::function<std::int64_t(const Array&)>& compute) {
    return evaluator_.typed(Type::builtin(type), [&] {
      return evaluator_.temporary(integer(type, compute(required_array(self_))));
    });
  }

  Value extent(std::string_view type, bool wraps) {
    return as(type, [&](const Array& array) {
      const std::size_t axis = axis_of(evaluator_, array, call_.arguments[0], wraps);
      return call_.name == "stride" ? strides_in_elements(array)[axis] : array.shape[axis];
    });
  }

  Value extents() {
    const Type element = Type::builtin("int64_t");
    Value list = evaluator_.typed(element.array(1), [&] {
      const Array array = required_array(self_);
      const std::vector<std::int64_t> numbers =
          call_.name == "sizes" ? array.shape : strides_in_elements(array);
      return evaluator_.temporary(
          element.array(numbers.size()),
          {reinterpret_cast<const char*>(numbers.data()), numbers.size() * element.size()});
    });
    list.role = Value::Role::list;
    list.type_name = "c10::IntArrayRef";
    return list;
  }

  Value data(const Type& element) {
    return evaluator_.typed(element.pointer(), [&] {
      const Array array = required_array(self_);
      const std::optional<values::ElementType> wanted = values::element_type_of(element);
      if (!array.why_no_values.empty())
        fail("can't tell where the data is: " + array.why_no_values);
      if (wanted && wanted->name != array.element.name)
        fail(fmt::format("that would throw: the elements are {}, not {}", array.element.name,
                         wanted->name));
      const bool is_null = array.count() == 0 && family_of(self_) == Family::tensor;
      return evaluator_.temporary(integer(element.pointer(), is_null ? 0 : array.data));
    });
  }

  Value element() {
    Array array = required_array(self_);
    std::span<const Node> indices = call_.arguments;
    if (family_of(self_) == Family::eigen) {
      // A column has one axis here, and a row takes one index.
      if (array.shape.size() == 1 && indices.size() == 2) {
        array.shape.push_back(1);
        array.strides.push_back(0);
      }
      if (array.shape.size() == 2 && array.shape[0] == 1 && indices.size() == 1)
        array = values::row_of(array, 0);
    }
    if (indices.size() != array.shape.size())
      fail(fmt::format("the shape {} needs an index for each axis",
                       values::shape_text(array.shape)));
    for (const Node& each : indices) {
      const std::int64_t index = evaluator_.index(each);
      if (index < 0 || index >= array.shape[0])
        fail(fmt::format("index {} is outside its {} elements", index, array.shape[0]));
      array = values::row_of(array, index);
    }
    return array_element(evaluator_, array);
  }

  Evaluator& evaluator_;
  const Value& self_;
  const MethodCall& call_;
};

}  // namespace

Value array_element(Evaluator& evaluator, const Array& array) {
  const values::Scene& scene = evaluator.scene();
  const Memory* memory = values::memory_of(scene, array);
  if (memory == nullptr) fail("the element can't be read: " + values::elements_text(scene, array));
  const Type type = type_of_element(array.element);
  const bool is_plain = !array.negated && !array.element.swapped && memory == &scene.memory;
  if (type.size() > 0 && is_plain) return place({&scene, type, array.data});
  if (array.element.kind == ElementKind::complex)
    fail("a complex element can't be part of a larger expression");
  std::string bytes = memory->read_bytes(array.data, array.element.size);
  values::normalise(array, bytes.data(), 1);
  if (type.size() > 0) return evaluator.temporary(type, bytes);
  return evaluator.temporary(Number{.type = Type::builtin("float"),
                                    .real = values::number_value(array.element, bytes.data())});
}

std::optional<Value> array_method(Evaluator& evaluator, const Value& self, const MethodCall& call) {
  ArrayQuery query(evaluator, self, call);
  switch (family_of(self)) {
    case Family::tensor:
    case Family::slice:
      return query.of_tensor();
    case Family::accessor:
      return query.of_accessor();
    case Family::eigen:
      return query.of_matrix();
    case Family::python:
      return query.of_bindings_array();
    default:
      return std::nullopt;
  }
}

std::optional<Value> array_part(Evaluator& evaluator, const Value& self,
                                std::span<const Node> nodes) {
  const Family family = family_of(self);
  const bool slices = std::ranges::any_of(nodes, [](const Node& each) {
    return each.kind == Node::Kind::range || each.kind == Node::Kind::ellipsis;
  });
  if (family == Family::none && !slices) return std::nullopt;
  std::optional<Array> whole = family == Family::tensor ? required_array(self) : array_in(self);
  const bool is_formatted_list =
      family == Family::python && !class_of(self).empty() &&
      values::contents_of(self.object).form == values::Contents::Form::sequence;
  if (!slices && (!whole || is_formatted_list)) return std::nullopt;
  std::vector<values::Index> indices;
  for (const Node& each : nodes) indices.push_back(index_of(evaluator, each));
  if (const std::optional<Object> first = whole ? std::nullopt : first_element(evaluator, self)) {
    const auto& bounds = indices[0].bounds;
    const std::int64_t start = bounds.empty() ? 0 : bounds[0].value_or(0);
    const std::int64_t end = bounds.size() == 1 ? start + 1
                             : bounds.empty()   ? -1
                                                : bounds[1].value_or(-1);
    const bool has_length = self.type().length() > 0;
    if (!has_length && (start < 0 || end < start))
      fail("a slice of a pointer needs an end, and counts forwards from 0",
           "For a shape of your own, write POINTER@(ROWS, COLUMNS).");
    whole = rows_from(*first, has_length ? self.type().length() : end);
  }
  if (!whole) return std::nullopt;
  // C++ has a meaning for one index of these, and it doesn't count from the end.
  const bool is_strict =
      !slices && nodes.size() == 1 && (family == Family::accessor || family == Family::eigen);
  if (is_strict && indices[0].bounds[0] < 0)
    fail(fmt::format("index {} is outside its {} elements", indices[0].bounds[0].value_or(0),
                     whole->shape.empty() ? 0 : whole->shape[0]));
  if (is_strict && family == Family::eigen && whole->shape.size() == 2 && whole->shape[0] == 1)
    whole = values::row_of(*whole, 0);
  return Value{.array = values::slice(*whole, indices),
               .role = is_strict ? Value::Role::accessor : Value::Role::plain};
}

Value array_view(Evaluator& evaluator, const Value& self, std::span<const Node> sizes) {
  const std::optional<Array> whole = array_in(self);
  std::optional<Object> first = whole ? std::nullopt : first_element(evaluator, self);
  if (!whole && !first && self.is_in_memory()) first = self.object;
  const std::optional<Array> one = first ? rows_from(*first, 1) : whole;
  if (!one) fail("only a pointer to numbers, or a container of them, can be given a shape");
  std::vector<std::int64_t> shape;
  for (const Node& size : sizes) {
    shape.push_back(evaluator.index(size));
    if (shape.back() < 0) fail(fmt::format("the size {} is negative", size.source));
  }
  Array viewed = *one;
  viewed.shape = shape;
  viewed.strides = values::dense_array(one->element, shape, 0).strides;
  if (whole && !whole->shape.empty() && (viewed.count() > whole->count() || !is_contiguous(*whole)))
    fail(fmt::format("it doesn't hold {} elements side by side", viewed.count()));
  return {.array = viewed};
}

}  // namespace sonde::expr
