#include "cpython/repr.h"

#include <fmt/format.h>

#include <algorithm>

#include "cpython/standard_library.h"
#include "cpython/tables.h"
#include "cpython/torch_modules.h"

namespace sonde::cpython {
namespace {

constexpr std::size_t longest_text = 1000;
constexpr std::size_t deepest = 8;

// An object with a repr() of its own is better known by its attributes than by its address.
bool write_attributes(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  std::vector<Binding> bindings = is_torch_module(objects, object) ? module_members(objects, object)
                                                                   : attributes(objects, object);
  std::erase_if(bindings, [](const Binding& binding) { return binding.name.starts_with('_'); });
  if (bindings.empty()) return false;
  repr.add("<" + objects.type_of(object).short_name() + " ");
  for (std::size_t i = 0; i < bindings.size() && repr.start_element(i); ++i) {
    repr.add(bindings[i].name + "=");
    repr.write(bindings[i].object);
  }
  repr.add(">");
  return true;
}

bool write_enumerator(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  const Type& type = objects.type_of(object);
  const auto is_enum = [&](Address base) { return objects.type_at(base).name == "Enum"; };
  if (std::ranges::none_of(type.mro, is_enum)) return false;
  const std::vector<Binding> bindings = attributes(objects, object);
  const auto name = std::ranges::find(bindings, "_name_", &Binding::name);
  const auto value = std::ranges::find(bindings, "_value_", &Binding::name);
  if (name == bindings.end() || value == bindings.end() || !objects.is_string(name->object))
    return false;
  repr.add(fmt::format("<{}.{}: ", type.short_name(), objects.string(name->object)));
  repr.write(value->object);
  repr.add(">");
  return true;
}

void write_instance(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  const Type& type = objects.type_of(object);
  const bool plain = objects.type_at(type.mro.back()).is("object") &&
                     same_repr(objects, type.address, type.mro.back());
  if (!plain) {
    repr.doubt();
    if (write_enumerator(repr, object)) return;
    const std::string summary = objects.summarize_array ? objects.summarize_array(object) : "";
    if (!summary.empty()) return repr.add(fmt::format("<{} {}>", type.short_name(), summary));
    if (repr.is_outermost() && write_attributes(repr, object)) return;
    if (is_torch_module(objects, object)) return repr.add("<" + type.short_name() + ">");
  }
  repr.add(fmt::format("<{} object at {:#x}>", qualified_name(objects, type), object));
}

}  // namespace

void Repr::write(Address object) {
  const std::size_t start = text_.size();
  open_.push_back(object);
  if (!attempt([&] { write_unguarded(object); })) {
    text_.resize(start);
    add(object == 0 ? "<NULL>" : fmt::format("<unreadable object at {:#x}>", object));
    doubt();
  }
  open_.pop_back();
}

void Repr::write_unguarded(Address object) {
  if (open_.size() > deepest + 1) {
    add("...");
    doubt();
    return;
  }
  if (write_standard_value(*this, object)) return doubt();
  const Type& type = objects_.type_of(object);
  for (const Address base : type.mro) {
    const Writer* writer = find_writer(objects_.type_at(base));
    if (writer == nullptr) continue;
    const bool inherited = same_repr(objects_, type.address, base);
    const bool wrap = !inherited && !writer->names_type;
    if (!inherited) doubt();
    if (wrap) add(type.short_name() + "(");
    writer->write(*this, object);
    if (wrap) add(")");
    return;
  }
  write_instance(*this, object);
}

std::size_t Repr::room() const {
  return longest_text - std::min(longest_text, text_.size());
}

bool Repr::is_cycle() const {
  return std::count(open_.begin(), open_.end(), open_.back()) > 1;
}

bool Repr::start_element(std::size_t index) {
  if (index > 0) add(", ");
  if (room() > 0 && open_.size() <= deepest) return true;
  add("...");
  doubt();
  return false;
}

bool same_repr(Objects& objects, Address type, Address other) {
  const Offset repr = objects.layout().type.repr;
  return objects.pointer(type, repr) == objects.pointer(other, repr);
}

std::string qualified_name(Objects& objects, const Type& type) {
  if (!type.on_heap()) return type.name;
  const TypeLayout& at = objects.layout().type;
  std::string name = present(at.qualified_name)
                         ? objects.string(objects.pointer(type.address, at.qualified_name))
                         : type.short_name();
  const Address module =
      find_in_dict(objects, objects.pointer(type.address, at.dict), "__module__");
  if (module == 0 || !objects.is_string(module) || objects.equals(module, "builtins")) return name;
  return objects.string(module) + "." + name;
}

}  // namespace sonde::cpython
