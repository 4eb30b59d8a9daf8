#include "values/python.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/brackets.h"
#include "base/error.h"
#include "base/text.h"
#include "values/arrays/cupy.h"
#include "values/arrays/dlpack.h"
#include "values/arrays/numpy.h"
#include "values/arrays/slice.h"
#include "values/arrays/torch.h"
#include "values/bound.h"
#include "values/simulated_arrays.h"

namespace sonde::values {
namespace {

constexpr int deepest_ancestry = 64;
constexpr std::size_t longest_members = 1000;

// Where an object's own fields start: the header is longer without the GIL. Its last word is the
// type, and the type of a type leads to `type`, which is its own.
std::optional<Address> header_size(const Memory& memory, Address object) {
  for (const Address size : {16, 32}) {
    Address type = object;
    for (int i = 0; i < 5 && type != 0; ++i) {
      const Address next = memory.try_read<Address>(type + size - 8).value_or(0);
      if (next == type && i > 0) return size;
      type = next;
    }
  }
  return std::nullopt;
}

// The name of the first of the object's types, going by tp_base, that is one of `names`.
std::string_view ancestor(const Memory& memory, Address object, Address header,
                          std::initializer_list<std::string_view> names) {
  constexpr Address name_offset = 8;
  constexpr Address base_offset = 240;
  auto type = memory.read<Address>(object + header - 8);
  for (int i = 0; i < deepest_ancestry && type != 0; ++i) {
    const std::string name =
        memory.read_c_string(memory.read<Address>(type + header + name_offset), 64);
    for (const std::string_view each : names) {
      if (name == each) return each;
    }
    type = memory.read<Address>(type + header + base_offset);
  }
  return {};
}

// The members of a C API's or Cython's structure, without the interpreter's own.
void add_own_members(const Object& whole, std::vector<Shown>& members) {
  for (const Member& member : whole.type.members()) {
    const Object part = whole.part(member);
    const bool is_header = member.offset == 0 && member.type.kind() == Type::Kind::record;
    if (is_header && !is_python_object(member.type)) add_own_members(part, members);
    if (is_header || member.name.starts_with("ob_") || member.name.starts_with("__pyx_")) continue;
    members.push_back(show(part, {}));
    members.back().name = member.name;
  }
}

Shown show_bound(const Bound& bound) {
  if (!bound.has_header) {
    Shown shown = show(bound.object, {});
    shown.text = shown.type + " " + shown.text;
    return shown;
  }
  std::vector<Shown> members;
  add_own_members(bound.object, members);
  Shown shown{.text = "{", .child_count = members.size()};
  for (const Shown& member : members) {
    if (&member != members.data()) shown.text += ", ";
    shown.text += shown.text.size() < longest_members ? member.name + " = " + member.text : "...";
    if (shown.text.ends_with(", ...")) break;
  }
  shown.text += "}";
  shown.children = [members](std::size_t start, std::size_t count) {
    const auto rest = std::span(members).subspan(std::min(start, members.size()));
    const auto wanted = rest.first(std::min(count, rest.size()));
    return std::vector<Shown>(wanted.begin(), wanted.end());
  };
  return shown;
}

// The native object's members come after the Python object's attributes.
void open_into_native(const Scene& scene, Address object, Shown& shown) {
  // A member may be a Python object again, even this one.
  static thread_local bool is_inside = false;
  const std::optional<Address> header = header_size(scene.memory, object);
  const std::optional<Bound> bound = header ? bound_object(scene, object, *header) : std::nullopt;
  if (!bound) return;
  const auto read = [bound = *bound] {
    const bool was_inside = std::exchange(is_inside, true);
    Shown native;
    try {
      native = show_bound(bound);
    } catch (const Error& error) {
      native.text = "<" + error.cause() + ">";
    }
    is_inside = was_inside;
    return native;
  };
  if (is_inside) {
    shown.children = [own = shown.children, at = shown.child_count, read](std::size_t start,
                                                                          std::size_t count) {
      std::vector<Shown> children = own(start, count);
      if (start <= at && children.size() < count) children.emplace_back(read()).name = "<native>";
      return children;
    };
    ++shown.child_count;
    return;
  }
  const Shown native = read();
  shown.text += " -> " + native.text;
  if (native.array) shown.array = native.array;
  if (native.child_count == 0) return;
  shown.children = [own = shown.children, at = shown.child_count, more = native.children](
                       std::size_t start, std::size_t count) {
    std::vector<Shown> children = start < at ? own(start, count) : std::vector<Shown>{};
    for (Shown& each : more(start - std::min(start, at), count - children.size())) {
      children.push_back(std::move(each));
    }
    return children;
  };
  shown.child_count += native.child_count;
}

struct FoundArray {
  Array array;
  bool is_tensor = false;
  Address object = 0;  // none for a slice
  Address tensor = 0;  // its TensorImpl, unless it is a view that Sonde has made
};

// By a subclass, whose code would have to run.
bool is_overridden(const Scene& scene, const FoundArray& found, std::string_view attribute) {
  const std::string provider =
      found.object != 0 ? scene.python()->provider_of(found.object, attribute) : "";
  return !provider.empty() &&
         !starts_with_one_of(provider, {"torch.Tensor", "torch._C.", "numpy.ndarray",
                                        "numpy.memmap", "memoryview", "cupy."});
}

std::optional<Address> gradient_in(const Scene& scene, const FoundArray& found) {
  return found.tensor != 0 ? gradient_of(scene.memory, found.tensor) : std::nullopt;
}

Shown plain_value(std::string text, const char* type) {
  return {.text = std::move(text), .type = type};
}

// What the library's own attribute would give. `index` is that of `shape[0]`, or empty.
std::optional<Shown> array_attribute(const FoundArray& found, std::string_view name,
                                     std::string_view index) {
  const Array& array = found.array;
  const bool has_extents = name == "shape" || (name == "strides" && !found.is_tensor);
  const std::vector<std::int64_t>& extents = name == "shape" ? array.shape : array.strides;
  if (!index.empty()) {
    const auto rank = static_cast<std::int64_t>(extents.size());
    const std::optional<std::int64_t> axis = has_extents ? parse_integer(index) : std::nullopt;
    if (!axis) return std::nullopt;
    if (*axis >= rank || *axis < -rank)
      throw Error(ErrorCode::evaluation, "IndexError: tuple index out of range");
    return plain_value(std::to_string(extents[(*axis + rank) % rank]), "int");
  }
  if (has_extents && found.is_tensor)
    return plain_value(fmt::format("torch.Size([{}])", fmt::join(extents, ", ")), "Size");
  if (has_extents) return plain_value(shape_text(extents), "tuple");
  if (name == "dtype" && !array.element.swapped) {
    return plain_value(found.is_tensor ? "torch." + array.element.name
                                       : fmt::format("dtype('{}')", array.element.name),
                       "dtype");
  }
  if (found.is_tensor && name == "is_cuda")
    return plain_value(array.device.starts_with("cuda") ? "True" : "False", "bool");
  if (found.is_tensor && name == "device") {
    const std::vector<std::string_view> parts = split(array.device, ':');
    return plain_value(parts.size() == 1
                           ? fmt::format("device(type='{}')", parts[0])
                           : fmt::format("device(type='{}', index={})", parts[0], parts[1]),
                       "device");
  }
  const auto size = static_cast<std::int64_t>(array.element.size);
  if (name == "ndim" || (name == "dim()" && found.is_tensor))
    return plain_value(std::to_string(array.shape.size()), "int");
  if (name == (found.is_tensor ? "numel()" : "size"))
    return plain_value(std::to_string(array.count()), "int");
  if (size == 0 || (name != "itemsize" && name != "nbytes")) return std::nullopt;
  return plain_value(std::to_string(name == "nbytes" ? size * array.count() : size), "int");
}

// Where the last subscript opens, if the expression ends with one.
std::size_t last_subscript(std::string_view expression) {
  std::size_t open = find_outside_brackets(expression, "[");
  while (open != std::string_view::npos && end_of_group(expression, open) != expression.size())
    open = find_outside_brackets(expression, "[", end_of_group(expression, open));
  return open;
}

std::optional<FoundArray> find_array(const Scene& scene, const cpython::PythonFrame& frame,
                                     std::string_view expression) {
  if (const auto seen = scene.python()->look_up(frame, expression)) {
    if (const auto block = simulated_array(scene, *seen)) return FoundArray{*block};
    const std::optional<Array> array = python_array(scene.memory, seen->object);
    const Address header = header_size(scene.memory, seen->object).value_or(0);
    if (!array) return std::nullopt;
    const bool is_tensor = !ancestor(scene.memory, seen->object, header,
                                     {"torch._C.TensorBase", "torch._C._TensorBase"})
                                .empty();
    return FoundArray{*array, is_tensor, seen->object,
                      is_tensor ? python_tensor_impl(scene.memory, seen->object + header) : 0};
  }
  if (expression.ends_with(".grad") || expression.ends_with(".data")) {
    const std::size_t dot = expression.rfind('.');
    const std::optional<FoundArray> owner = find_array(scene, frame, expression.substr(0, dot));
    if (!owner || !owner->is_tensor || is_overridden(scene, *owner, expression.substr(dot + 1)))
      return std::nullopt;
    if (expression.ends_with(".data")) return FoundArray{owner->array, true};
    const Address gradient = gradient_in(scene, *owner).value_or(0);
    const std::optional<Array> array =
        gradient != 0 ? read_tensor(scene.memory, gradient) : std::nullopt;
    return array ? std::optional(FoundArray{*array, true, 0, gradient}) : std::nullopt;
  }
  const bool transposes = expression.ends_with(".T");
  const std::size_t open = transposes ? expression.size() - 2 : last_subscript(expression);
  std::optional<FoundArray> whole = open != std::string_view::npos
                                        ? find_array(scene, frame, expression.substr(0, open))
                                        : std::nullopt;
  if (!whole || is_overridden(scene, *whole, transposes ? "T" : "__getitem__")) return std::nullopt;
  whole->object = whole->tensor = 0;
  if (transposes) {
    std::ranges::reverse(whole->array.shape);
    std::ranges::reverse(whole->array.strides);
    return whole;
  }
  const auto number_of = [&](std::string_view text) {
    const auto seen = scene.python()->look_up(frame, text);
    const auto number = parse_integer(seen ? std::string_view(seen->text) : text);
    if (!number)
      throw Error(ErrorCode::evaluation, "that index would need code to run in the program");
    return *number;
  };
  whole->array =
      slice(whole->array, expression.substr(open + 1, expression.size() - open - 2), number_of);
  return whole;
}

}  // namespace

bool is_python_object(const Type& type) {
  const std::string name = type.template_name();
  return name == "_object" || type.name() == "PyArrayObject";
}

std::optional<Array> python_array(const Memory& memory, Address object) {
  const std::optional<Address> header = header_size(memory, object);
  if (!header) return std::nullopt;
  try {
    const std::string_view family =
        ancestor(memory, object, *header,
                 {"MaskedArray", "memoryview", "PyCapsule", "numpy.ndarray", "torch._C.TensorBase",
                  "torch._C._TensorBase", "cupy._core.core._ndarray_base"});
    if (family.starts_with("cupy")) return read_cupy_array(memory, object, *header);
    if (family == "numpy.ndarray") return read_numpy_array(memory, object, *header);
    const Address fields = object + *header;
    constexpr Address flags_in_memoryview = 24;
    constexpr Address buffer_in_memoryview = 40;
    const bool is_view =
        family == "memoryview" &&
        memory.read<std::uint32_t>(fields + flags_in_memoryview) % 2 == 0;  // not released
    if (is_view) return read_buffer(memory, fields + buffer_in_memoryview);
    if (family == "PyCapsule" &&
        memory.read_c_string(memory.read<Address>(fields + 8), 64) == "dltensor") {
      return read_dl_tensor(memory, memory.read<Address>(fields));
    }
    if (family.starts_with("torch")) return read_python_tensor(memory, fields);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is shown as any other object
  }
  return std::nullopt;
}

std::string summarize_python_array(const Memory& memory, Address object) {
  const std::optional<Array> array = python_array(memory, object);
  if (!array) return {};
  std::string text =
      fmt::format("shape={} dtype={}", shape_text(array->shape), array->element.name);
  if (array->device != "cpu") return text + " device=" + array->device;
  if (!array->shape.empty()) return text;
  const Scene host{.memory = memory, .device_memory = [] { return nullptr; }};
  return elements_text(host, *array) + " " + text;
}

Shown show(const Scene& scene, const cpython::PythonValue& value, const std::string& expression) {
  if (const auto array = value.exact ? std::nullopt : python_array(scene.memory, value.object)) {
    Shown shown = show(scene, *array, expression);
    shown.type = value.type;
    return shown;
  }
  if (const auto array = simulated_array(scene, value)) {
    Shown shown = show(scene, *array, expression);
    if (array->shape.empty()) shown.text = elements_text(scene, *array);
    shown.type = value.type;
    return shown;
  }
  const auto children = [&scene, object = value.object, expression](std::size_t start,
                                                                    std::size_t count) {
    std::vector<Shown> shown;
    for (const auto& [name, child] : scene.python()->children(object, start, count)) {
      const bool reachable = !expression.empty() && !name.starts_with('<');
      const std::string path = expression + (name.starts_with('[') ? "" : ".") + name;
      shown.push_back(show(scene, child, reachable ? path : ""));
      shown.back().name = name;
    }
    return shown;
  };
  Shown shown{.text = value.text,
              .type = value.type,
              .expression = expression,
              .child_count = value.child_count,
              .indexed = value.type == "list" || value.type == "tuple",
              .children = children};
  if (!value.exact || value.text.starts_with('<')) open_into_native(scene, value.object, shown);
  return shown;
}

std::optional<Shown> look_up_slice(const Scene& scene, const cpython::PythonFrame& frame,
                                   std::string_view expression) {
  if (const std::optional<FoundArray> part = find_array(scene, frame, expression)) {
    Shown shown = show(scene, part->array, std::string(expression));
    if (expression.ends_with(".grad") || expression.ends_with(".data")) {
      shown.type = "Tensor";
      return shown;
    }
    if (part->array.shape.empty()) shown.text = elements_text(scene, part->array);
    shown.type = part->array.element.name;
    return shown;
  }
  const std::size_t open = std::min(last_subscript(expression), expression.size());
  const std::size_t dot = expression.rfind('.', open);
  const auto whole = dot != std::string_view::npos
                         ? find_array(scene, frame, expression.substr(0, dot))
                         : std::nullopt;
  if (!whole) return std::nullopt;
  const std::string_view index =
      open < expression.size() ? expression.substr(open + 1, expression.size() - open - 2) : "";
  const std::string_view name = expression.substr(dot + 1, open - dot - 1);
  if (is_overridden(scene, *whole, name.substr(0, name.find('(')))) return std::nullopt;
  if (name == "grad" && index.empty() && gradient_in(scene, *whole) == Address{0})
    return plain_value("None", "NoneType");
  return array_attribute(*whole, name, trim(index));
}

std::optional<Shown> look_up_block_part(const Scene& scene, const cpython::PythonFrame& frame,
                                        std::string_view expression) {
  if (!expression.ends_with(']') || contains(expression, "None")) return std::nullopt;
  const auto whole = scene.python()->look_up(frame, expression.substr(0, expression.find('[')));
  return whole && whole->type == "tensor" ? look_up_slice(scene, frame, expression) : std::nullopt;
}

Shown show_python(const Scene& scene, Address object, const std::string& expression) {
  const cpython::Interpreter* python = scene.python();
  if (python == nullptr || !header_size(scene.memory, object)) {
    return {.text = fmt::format("{:#x}", object), .expression = expression};
  }
  return show(scene, python->describe(object), expression);
}

}  // namespace sonde::values
