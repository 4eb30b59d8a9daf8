// Smart pointers, iterators, std::optional and the like.
#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "expr/library.h"

namespace sonde::expr {
namespace {

constexpr std::string_view smart_pointers = "std::unique_ptr std::shared_ptr c10::intrusive_ptr";

struct NodeIterator {
  std::string_view name;
  std::size_t links_size;  // of what comes before the element in a node
};

constexpr auto node_iterators = std::to_array<NodeIterator>({
    {"std::_List_iterator std::_List_const_iterator std::__list_iterator "
     "std::__list_const_iterator",
     16},
    {"std::_Fwd_list_iterator std::_Fwd_list_const_iterator", 8},
    {"std::__detail::_Node_iterator std::__detail::_Node_const_iterator", 8},
    {"std::_Rb_tree_iterator std::_Rb_tree_const_iterator", 32},
    {"std::__tree_iterator std::__tree_const_iterator std::__map_iterator "
     "std::__map_const_iterator",
     25},
    {"std::__hash_iterator std::__hash_const_iterator std::__hash_map_iterator "
     "std::__hash_map_const_iterator",
     16},
});

Type pointee_type(const Value& self) {
  const Type type = self.type().argument(0);
  return type.kind() == TypeKind::array ? type.target() : type;
}

Value raw_pointer(Evaluator& evaluator, const Value& self) {
  const Type type = pointee_type(self).pointer();
  return evaluator.typed(type, [&] {
    return evaluator.temporary(integer(type, values::smart_pointers_target(self.object)));
  });
}

// libc++ wraps the iterator of a map's tree or table, and its elements.
Type iterated_type(const Type& iterator) {
  const std::string name = iterator.template_name();
  // GCC leaves out the template arguments of some.
  if (const auto reference =
          name.starts_with("std::_List") ? nested_type(iterator, "reference") : std::nullopt)
    return reference->target();
  Type type = iterator.argument(0);
  if (name.starts_with("std::__hash_") && name.find("map") == std::string::npos) {
    for (const values::Member& member : type.target().members()) {
      if (member.name == "__value_") return member.type;
    }
    throw Error(ErrorCode::unsupported, "the iterator's members are not as expected");
  }
  if (name.find("map_") == std::string::npos) return type;
  return iterated_type(type).members().at(0).type;
}

std::optional<Value> iterator_operand(Evaluator& evaluator, const Value& self,
                                      const std::string& name) {
  if (is_one_of(name, "__gnu_cxx::__normal_iterator std::__wrap_iter"))
    return Value{.object = self.object.inner({"_M_current", "__i", "__i_"}),
                 .is_place = self.is_place};
  std::optional<Value> pointer;
  if (is_one_of(name, "std::_Deque_iterator std::__deque_iterator"))
    pointer =
        evaluator.temporary(evaluator.number({.object = self.object.inner({"_M_cur", "__ptr_"})}));
  for (const NodeIterator& row : node_iterators) {
    if (!is_one_of(name, row.name)) continue;
    const Type element = iterated_type(self.type());
    const Address node =
        evaluator.number({.object = self.object.at(self.object.address, element.pointer())})
            .address();
    pointer = evaluator.temporary(
        integer(element.pointer(),
                node == 0 ? 0 : node + values::aligned(row.links_size, element.alignment())));
  }
  if (pointer)
    pointer->role =
        evaluator.number(*pointer).is_true() ? Value::Role::node : Value::Role::past_end;
  return pointer;
}

}  // namespace

std::optional<Value> holder_operand(Evaluator& evaluator, const Value& self) {
  const std::string name = class_of(self);
  if (name.empty()) return std::nullopt;
  if (is_one_of(name, smart_pointers)) {
    Value pointer = raw_pointer(evaluator, self);
    pointer.is_place = false;
    pointer.role = Value::Role::node;
    return pointer;
  }
  if (name == "std::atomic")
    return Value{.object = self.object.at(self.object.address, self.type().argument(0)),
                 .is_place = self.is_place};
  if (name == "std::reference_wrapper")
    return evaluator.operand(evaluator.dereference(raw_pointer(evaluator, self)));
  return iterator_operand(evaluator, self, name);
}

std::optional<bool> holder_truth(const Value& self) {
  const std::string name = class_of(self);
  if (is_one_of(name, smart_pointers)) return values::smart_pointers_target(self.object) != 0;
  if (name == "std::optional") return values::contents_of(self.object).count > 0;
  const bool is_handle = name.starts_with("pybind11::") || name.starts_with("nanobind::");
  // These two say what their Python value is.
  if (!is_handle || is_one_of(name, "pybind11::bool_ nanobind::bool_")) return std::nullopt;
  const std::optional<Object> pointer = self.object.member("m_ptr");
  return pointer ? std::optional(pointer->number() != 0) : std::nullopt;
}

std::optional<Value> held_value(Evaluator& evaluator, const Value& self) {
  const std::string name = class_of(self);
  if (name != "std::optional" && !is_one_of(name, smart_pointers)) return std::nullopt;
  const Type type = pointee_type(self);
  return evaluator.typed(type, [&] {
    if (holder_truth(self) == false)
      fail(name == "std::optional" ? "it is nullopt" : "it is nullptr");
    return place(self.object.at(
        name == "std::optional" ? self.object.address : values::smart_pointers_target(self.object),
        type));
  });
}

std::optional<Value> holder_method(Evaluator& evaluator, const Value& self,
                                   const MethodCall& call) {
  const std::string name = class_of(self);
  const auto flag = [&](const std::function<bool()>& test) {
    return evaluator.typed(Type::builtin("bool"), [&] { return evaluator.boolean(test()); });
  };
  if (name == "std::optional" && call.name == "value_or" && call.arguments.size() == 1) {
    const Value otherwise = evaluator.value_of(call.arguments[0]);
    const Type type = self.type().argument(0);
    return evaluator.typed(type, [&] {
      if (holder_truth(self) == true) return evaluator.dereference(self);
      return is_scalar(type) ? evaluator.temporary(converted(evaluator.number(otherwise), type))
                             : otherwise;
    });
  }
  if (!call.arguments.empty()) return std::nullopt;
  if (name == "std::optional" && call.name == "value") return held_value(evaluator, self);
  if (name == "std::optional" && call.name == "has_value")
    return flag([&] { return holder_truth(self) == true; });
  if (is_one_of(name, smart_pointers) && call.name == "get") return raw_pointer(evaluator, self);
  if (name == "std::reference_wrapper" && call.name == "get")
    return evaluator.dereference(raw_pointer(evaluator, self));
  if (name == "std::atomic" && call.name == "load") return holder_operand(evaluator, self);
  if (is_one_of(name, "std::shared_ptr std::weak_ptr") &&
      is_one_of(call.name, "use_count expired")) {
    if (call.name == "expired") return flag([&] { return values::owner_count(self.object) == 0; });
    return evaluator.typed(Type::builtin("long"), [&] {
      return evaluator.temporary(integer("long", values::owner_count(self.object)));
    });
  }
  if (name == "std::variant" && call.name == "index") {
    return evaluator.typed(Type::builtin("std::size_t"), [&] {
      const bool is_valueless = values::contents_of(self.object).count == 0;
      return evaluator.size(is_valueless ? SIZE_MAX
                                         : self.object.inner({"_M_index", "__index"}).number());
    });
  }
  if (is_one_of(name, "std::complex c10::complex") && is_one_of(call.name, "real imag")) {
    const Type part = self.type().argument(0);
    return Value{.object = self.object.at(
                     self.object.address + (call.name == "imag" ? part.size() : 0), part)};
  }
  const bool is_handle = name.starts_with("pybind11::") || name.starts_with("nanobind::");
  if (const auto pointer =
          is_handle && call.name == "ptr" ? self.object.member("m_ptr") : std::nullopt)
    return place(*pointer);
  return std::nullopt;
}

}  // namespace sonde::expr
