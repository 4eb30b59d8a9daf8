#include "cpython/values.h"

#include <fmt/format.h>

#include <algorithm>

#include "cpython/repr.h"
#include "cpython/standard_library.h"
#include "cpython/tables.h"
#include "cpython/torch_modules.h"

namespace sonde::cpython {
namespace {

// One request gives no more than this, whatever size an object claims.
constexpr std::size_t most_children = 100'000;

bool is_set(Objects& objects, Address object) {
  return objects.builtin_base(object, "set") != nullptr ||
         objects.builtin_base(object, "frozenset") != nullptr;
}

std::size_t element_count(Objects& objects, Address object) {
  if (const std::optional<Items> items = objects.items(object)) return items->count;
  if (is_deque(objects, object)) return objects.size_of(object);
  if (objects.builtin_base(object, "dict") != nullptr) {
    return objects.count(object, objects.layout().dict.used);
  }
  return is_set(objects, object) ? objects.count(object, objects.layout().value.set_used) : 0;
}

std::vector<Binding> shown_attributes(Objects& objects, Address object) {
  std::vector<Binding> bindings = is_torch_module(objects, object) ? module_members(objects, object)
                                                                   : attributes(objects, object);
  std::erase_if(bindings, [](const Binding& binding) { return is_dunder(binding.name); });
  return bindings;
}

std::string entry_name(Objects& objects, std::size_t index, Address key, Address value) {
  if (value == 0) return fmt::format("<{}>", index);  // no subscript reaches into a set
  Repr repr(objects);
  repr.write(key);
  return "[" + repr.text() + "]";
}

void add_elements(Objects& objects, Address object, std::size_t start, std::size_t end,
                  std::vector<PythonVariable>& children) {
  if (start >= end) return;
  if (const std::optional<Items> items = objects.items(object)) {
    for (std::size_t i = start; i < end; ++i) {
      children.push_back({fmt::format("[{}]", i), value_of(objects, objects.item(*items, i))});
    }
    return;
  }
  if (is_deque(objects, object)) {
    for (const Address item : deque_items(objects, object, start, end))
      children.push_back({fmt::format("[{}]", start++), value_of(objects, item)});
    return;
  }
  std::size_t index = 0;
  (is_set(objects, object) ? visit_set : visit_dict)(
      objects, object, [&](Address key, Address value) {
        if (index >= start) {
          children.push_back({entry_name(objects, index, key, value),
                              value_of(objects, value != 0 ? value : key)});
        }
        return ++index < end;
      });
}

}  // namespace

PythonValue value_of(Objects& objects, Address object) {
  Repr repr(objects);
  repr.write(object);
  PythonValue value{.object = object, .text = repr.text(), .exact = repr.exact()};
  attempt([&] {
    value.type = objects.type_of(object).short_name();
    value.child_count = element_count(objects, object);
    value.child_count += shown_attributes(objects, object).size();
  });
  return value;
}

std::vector<PythonVariable> children_of(Objects& objects, Address object, std::size_t start,
                                        std::size_t count) {
  std::vector<PythonVariable> children;
  const std::size_t end = start + std::min(count, most_children);
  attempt([&] {
    const std::size_t elements = element_count(objects, object);
    add_elements(objects, object, start, std::min(end, elements), children);
    if (end <= elements) return;
    const std::vector<Binding> bindings = shown_attributes(objects, object);
    for (std::size_t i = std::max(start, elements); i < end && i - elements < bindings.size();
         ++i) {
      const Binding& binding = bindings[i - elements];
      children.push_back({binding.name, value_of(objects, binding.object)});
    }
  });
  return children;
}

}  // namespace sonde::cpython
