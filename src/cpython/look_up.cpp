#include "cpython/look_up.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "cpython/frames.h"
#include "cpython/repr.h"
#include "cpython/tables.h"
#include "cpython/torch_modules.h"

namespace sonde::cpython {
namespace {

constexpr std::size_t most_keys_searched = 100'000;

std::string_view take_name(std::string_view& rest) {
  rest = trim(rest);
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c > 127; };
  const std::string_view name(rest.begin(), std::find_if_not(rest.begin(), rest.end(), in_name));
  rest = trim(rest.substr(name.size()));
  return name;
}

// As the compiler renames `__name` inside a class. Empty if that class isn't known.
std::string mangled(std::string_view name, const std::optional<std::string>& class_name) {
  if (!name.starts_with("__") || name.ends_with("__")) return std::string(name);
  if (!class_name) return {};
  const std::size_t start = class_name->find_first_not_of('_');
  return (start == std::string::npos ? "" : "_" + class_name->substr(start)).append(name);
}

Address find_binding(const std::vector<Binding>& bindings, std::string_view name) {
  const auto found = std::ranges::find(bindings, name, &Binding::name);
  return found == bindings.end() ? 0 : found->object;
}

// What a class or its bases define. The built-in types that can be shown are known not to
// change how attributes and subscripts work, and so are passed over.
Address find_in_class(Objects& objects, const Type& type, std::string_view name) {
  for (const Address address : type.mro) {
    const Type& base = objects.type_at(address);
    if (base.is("object") || find_writer(base) != nullptr) continue;
    const Address names = objects.pointer(address, objects.layout().type.dict);
    if (const Address found = find_in_dict(objects, names, name); found != 0) return found;
  }
  return 0;
}

Address variable(Objects& objects, Address frame, std::string_view name, bool& is_certain) {
  const std::vector<Binding> slots = frame_slots(objects, frame);
  const Address names = frame_namespace(objects, frame);
  // A class body's own name hides the function's that it has captured.
  const bool is_hidden = names != 0 && names != frame_globals(objects, frame) &&
                         find_in_dict(objects, names, name) != 0;
  if (const Address bound = find_binding(slots, name); bound != 0 && !is_hidden) return bound;
  if (names != 0) {
    if (!objects.type_of(names).is("dict")) return 0;
    if (const Address found = find_in_dict(objects, names, name); found != 0) return found;
  } else if (std::ranges::find(slots, name, &Binding::name) != slots.end()) {
    return 0;  // an unbound local hides the global
  }
  is_certain = !may_be_nested(objects, frame);
  return find_in_dict(objects, frame_globals(objects, frame), name);
}

Address attribute(Objects& objects, Address object, std::string_view name) {
  const TypeLayout& at = objects.layout().type;
  const auto has_slot = [&](Address value, Offset slot) {
    return value != 0 && objects.pointer(objects.type_of(value).address, slot) != 0;
  };
  const Type& type = objects.type_of(object);
  if (name.empty() || is_dunder(name)) return 0;
  if (find_in_class(objects, type, "__getattribute__") != 0) return 0;

  Address inherited = find_in_class(objects, type, name);
  if (has_slot(inherited, at.descriptor_set) &&
      !objects.type_of(inherited).is("member_descriptor")) {
    return 0;
  }
  if (type.is_metatype()) {
    const Address own = find_in_class(objects, objects.type_at(object), name);
    if (own != 0) inherited = own;
  } else if (const Address own = find_binding(attributes(objects, object), name); own != 0) {
    return own;
  }
  if (inherited == 0) return registered_member(objects, object, name);
  return has_slot(inherited, at.descriptor_get) ? 0 : inherited;
}

Address element(Objects& objects, Address object, std::int64_t index) {
  if (const std::optional<Items> items = objects.items(object)) {
    const std::size_t position = index < 0 ? items->count + index : index;
    return position < items->count ? objects.item(*items, position) : 0;
  }
  if (objects.builtin_base(object, "dict") == nullptr) return 0;
  Address found = 0;
  std::size_t seen = 0;
  const std::string wanted = std::to_string(index);
  visit_dict(objects, object, [&](Address key, Address value) {
    if (objects.type_of(key).is("int") && objects.integer(key) == wanted) found = value;
    return found == 0 && ++seen < most_keys_searched;
  });
  return found;
}

// `rest` starts after the opening bracket.
Address subscript(Objects& objects, Address object, std::string_view& rest) {
  rest = trim(rest);
  const bool quoted = rest.starts_with('"') || rest.starts_with('\'');
  const std::size_t quote_end = quoted ? rest.find(rest.front(), 1) : 0;
  const std::size_t end = rest.find(']', quote_end);
  if (end == std::string_view::npos) return 0;
  const std::string_view key = trim(rest.substr(0, end));
  rest = trim(rest.substr(end + 1));

  std::optional<std::int64_t> index = parse_integer(key);
  if (index && std::to_string(*index) != key) index.reset();
  if (find_in_class(objects, objects.type_of(object), "__getitem__") != 0)
    return index ? numbered_child(objects, object, *index) : 0;
  if (quoted) {
    if (key.size() != quote_end + 1 || contains(key, "\\")) return 0;
    return find_in_dict(objects, object, key.substr(1, key.size() - 2));
  }
  return index ? element(objects, object, *index) : 0;
}

}  // namespace

Address follow_path(Objects& objects, Address frame, std::string_view path, bool& is_certain) {
  const std::optional<std::string> class_name =
      contains(path, "__") ? class_around(objects, frame) : std::nullopt;
  const std::string name = mangled(take_name(path), class_name);
  Address object = name.empty() ? 0 : variable(objects, frame, name, is_certain);
  while (object != 0 && !path.empty()) {
    const char mark = path.front();
    path.remove_prefix(1);
    if (mark == '.') {
      object = attribute(objects, object, mangled(take_name(path), class_name));
    } else {
      object = mark == '[' ? subscript(objects, object, path) : 0;
    }
  }
  return object;
}

}  // namespace sonde::cpython
