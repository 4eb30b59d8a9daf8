#include "cpython/torch_modules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "cpython/repr.h"

namespace sonde::cpython {
namespace {

// In the order in which Module.__getattr__ searches them.
constexpr std::array<std::string_view, 3> registries = {"_parameters", "_buffers", "_modules"};
constexpr std::string_view module_class = "torch.nn.modules.module.Module";

// The qualified name of the class that gives the object this method.
std::string provider_of(Objects& objects, Address object, std::string_view method) {
  const Type* provider = defining_class(objects, object, method);
  return provider != nullptr ? qualified_name(objects, *provider) : "";
}

std::vector<Binding> registry(Objects& objects, const std::vector<Binding>& own,
                              std::string_view name) {
  std::vector<Binding> entries;
  const auto table = std::ranges::find(own, name, &Binding::name);
  if (table != own.end()) add_bindings(objects, table->object, entries);
  return entries;
}

bool is_numbered(Objects& objects, Address module) {
  const std::string provider = provider_of(objects, module, "__getitem__");
  return provider == "torch.nn.modules.container.Sequential" ||
         provider == "torch.nn.modules.container.ModuleList";
}

bool is_identifier(std::string_view name) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c > 127; };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
         std::ranges::all_of(name, in_name);
}

bool is_empty_table(Objects& objects, Address object) {
  if (objects.builtin_base(object, "dict") != nullptr)
    return objects.count(object, objects.layout().dict.used) == 0;
  return objects.builtin_base(object, "set") != nullptr &&
         objects.count(object, objects.layout().value.set_used) == 0;
}

}  // namespace

bool is_torch_module(Objects& objects, Address object) {
  return std::ranges::any_of(objects.type_of(object).mro, [&](Address base) {
    const Type& type = objects.type_at(base);
    return type.name == "Module" && qualified_name(objects, type) == module_class;
  });
}

Address registered_member(Objects& objects, Address module, std::string_view name) {
  if (provider_of(objects, module, "__getattr__") != module_class) return 0;
  const std::vector<Binding> own = attributes(objects, module);
  for (const std::string_view table : registries) {
    for (const Binding& entry : registry(objects, own, table)) {
      if (entry.name == name) return entry.object;
    }
  }
  return 0;
}

Address numbered_child(Objects& objects, Address module, std::int64_t index) {
  if (!is_numbered(objects, module)) return 0;
  const std::vector<Binding> children = registry(objects, attributes(objects, module), "_modules");
  const std::size_t position = index < 0 ? children.size() + index : index;
  return position < children.size() ? children[position].object : 0;
}

std::vector<Binding> module_members(Objects& objects, Address module) {
  std::vector<Binding> own = attributes(objects, module);
  std::vector<Binding> members;
  for (const std::string_view table : registries) {
    const bool is_sequence = table == "_modules" && is_numbered(objects, module);
    std::size_t position = 0;
    for (Binding& entry : registry(objects, own, table)) {
      if (!is_identifier(entry.name)) {
        entry.name = is_sequence ? fmt::format("[{}]", position)
                                 : fmt::format("{}['{}']", table, entry.name);
      }
      members.push_back(std::move(entry));
      ++position;
    }
  }
  std::erase_if(own, [&](const Binding& each) {
    return each.name.starts_with('_') &&
           (std::ranges::count(registries, each.name) != 0 || is_empty_table(objects, each.object));
  });
  std::stable_partition(own.begin(), own.end(),
                        [](const Binding& each) { return !each.name.starts_with('_'); });
  members.insert(members.end(), own.begin(), own.end());
  return members;
}

}  // namespace sonde::cpython
