#include "expr/destructors.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/text.h"
#include "expr/library.h"
#include "target/debug_info.h"
#include "target/names.h"
#include "values/catalog.h"
#include "values/dies.h"
#include "values/type_names.h"

namespace sonde::expr {
namespace {

constexpr const char* operator_delete = "_ZdlPv";

Dwarf_Die die_of(const Type& type) {
  return type.plain().die().value_or(Dwarf_Die{});
}

bool has_written_destructor(const Type& type) {
  bool found = false;
  values::each_child(die_of(type), [&](Dwarf_Die die) {
    if (values::name_of(die).starts_with('~'))
      found = values::number_in(die, DW_AT_artificial).value_or(0) == 0 &&
              values::number_in(die, DW_AT_defaulted).value_or(0) != DW_DEFAULTED_in_class;
  });
  // An allocator's is empty.
  return found && !is_one_of(type.template_name(),
                             "std::allocator std::__new_allocator __gnu_cxx::new_allocator");
}

// Whether a `delete` of it might need a derived class's destructor, or an `operator delete` of its
// own.
bool has_own_deletion(const Type& type) {
  bool found = false;
  values::each_child(die_of(type), [&](Dwarf_Die die) {
    found = found || values::number_in(die, DW_AT_virtuality).value_or(0) != 0 ||
            values::name_of(die) == "operator delete";
  });
  return found || std::ranges::any_of(type.members(), [](const values::Member& member) {
           return member.is_base && has_own_deletion(member.type);
         });
}

// Clang's debug information and the demangler spell some template arguments differently.
bool is_method_of(const Type& type, Module& module, Address entry) {
  const std::vector<Scope>& scopes = module.scopes_at(module.loaded(entry));
  Dwarf_Die die;
  if (scopes.empty() || scopes.back().id == 0 ||
      dwarf_offdie(module.debug_info()->dwarf(), scopes.back().id, &die) == nullptr)
    return false;
  const Function function = function_of(values::Catalog::of(module), die, "");
  return function.is_method && is_same(function.parameters[0].type, type);
}

}  // namespace

// Each compiler links a destructor's copies to its class in another way, but their symbols agree.
// D1 is for a whole object, and D2, which serves for both if no base is virtual, for a base.
std::optional<Address> Destructors::find_code(const Type& type) {
  if (const std::string symbol = string_symbol(type, "D1Ev"); !symbol.empty())
    return host_.function_named(symbol);
  const std::string_view own = values::name_of(die_of(type));
  if (own.empty()) return std::nullopt;
  const std::string_view bare = own.substr(0, own.find('<'));
  const std::string wanted =
      values::canonical_name(fmt::format("{}::~{}", type.plain().name(), bare));
  Module& module = evaluator_.names().module();
  for (const char* ending : {"D1", "D2"}) {
    std::set<Address> found;
    for (const Symbol& symbol : module.file()->functions_containing(ending)) {
      // The optimiser's clones, such as "f.isra.0", take other arguments.
      if (!symbol.name.ends_with("Ev") || !contains(symbol.name, bare)) continue;
      // A template's arguments may have these letters too, and libc++ puts a tag after them.
      const std::string_view last = symbol.name.substr(symbol.name.rfind('D'));
      if (!last.starts_with(ending)) continue;
      const std::string name = function_name(symbol.name);
      if (contains(name, fmt::format("::~{}", bare)) &&
          (values::canonical_name(name) == wanted || is_method_of(type, module, symbol.address)))
        found.insert(symbol.address);
    }
    // Several are those of classes in different files' unnamed namespaces.
    if (found.size() == 1) return module.loaded(*found.begin());
    if (!found.empty()) return std::nullopt;
  }
  // It may be in another library. GCC declares it as D4.
  std::string declared;
  values::each_child(die_of(type), [&](Dwarf_Die die) {
    if (values::name_of(die).starts_with('~')) declared = linkage_name_of(die);
  });
  if (!declared.ends_with("D4Ev")) return std::nullopt;
  return host_.function_named(declared.replace(declared.size() - 3, 1, "1"));
}

std::optional<Address> Destructors::code_for(const Type& type) {
  const auto [known, is_new] = code_.try_emplace(type.plain().name());
  if (is_new) known->second = find_code(type);
  return known->second;
}

bool Destructors::is_trivial(const Type& type) {
  if (type.kind() == TypeKind::array) return is_trivial(type.target());
  if (type.kind() != TypeKind::record) return true;
  if (!type.is_complete()) return false;
  if (values::number_in(die_of(type), DW_AT_calling_convention) == DW_CC_pass_by_value) return true;
  return !has_written_destructor(type) &&
         std::ranges::all_of(type.members(),
                             [&](const values::Member& each) { return is_trivial(each.type); });
}

Destructors::Way Destructors::library_way_for(const Type& type) {
  const std::string family = type.template_name();
  if (family == "std::shared_ptr") return Way::shared_pointer;
  if ((family != "std::vector" && family != "std::unique_ptr") ||
      !host_.function_named(operator_delete))
    return Way::unknown;
  const Type element = type.argument(0);
  if (element.alignment() > alignof(std::max_align_t)) return Way::unknown;
  const std::string policy = type.argument(1).template_name();
  if (policy == "std::allocator" && !contains(type.plain().name(), "__debug::")) return Way::vector;
  const bool is_plain = policy == "std::default_delete" && element.kind() != TypeKind::array &&
                        !has_own_deletion(element);
  return is_plain ? Way::unique_pointer : Way::unknown;
}

Destructors::Way Destructors::way_for(const Type& type) {
  if (is_trivial(type)) return Way::trivial;
  if (type.kind() == TypeKind::array) return Way::array;
  if (code_for(type)) return Way::own_code;
  if (!type.is_complete()) return Way::unknown;
  if (const Way way = library_way_for(type); way != Way::unknown) return way;
  Dwarf_Die die = die_of(type);
  const bool is_implicit = !has_written_destructor(type) && dwarf_tag(&die) != DW_TAG_union_type &&
                           std::ranges::none_of(type.members(), &values::Member::is_virtual_base);
  return is_implicit ? Way::by_parts : Way::unknown;
}

std::string Destructors::obstacle_in(const Type& type) {
  if (!checked_.insert(type.plain().name()).second) return "";
  switch (way_for(type)) {
    case Way::unknown:
      return values::short_type_name(type.plain().name());
    case Way::array:
      return obstacle_in(type.target());
    case Way::vector:
    case Way::unique_pointer:
      return obstacle_in(type.argument(0));
    case Way::by_parts:
      for (const values::Member& member : type.members()) {
        if (std::string obstacle = obstacle_in(member.type); !obstacle.empty()) return obstacle;
      }
      return "";
    default:
      return "";
  }
}

void Destructors::destroy_elements(const Object& first, std::size_t count) {
  if (is_trivial(first.type)) return;
  for (std::size_t i = count; i-- > 0;)
    destroy(first.at(first.address + i * first.type.size(), first.type));
}

void Destructors::deallocate(Address block) {
  if (block != 0) evaluator_.call_on(host_.function_named(operator_delete).value_or(0), block);
}

// The control block has a vtable and two counts. libstdc++'s are of 32 bits, and libc++'s are of
// 64 and one too low. No other thread runs meanwhile.
void Destructors::release_share(const Object& pointer) {
  const Address block = pointer.word(1);
  if (block == 0) return;
  const bool is_llvms = pointer.type.plain().name().starts_with("std::__1::");
  const Type count = Type::builtin(is_llvms ? "long" : "int");
  const auto was_last = [&](std::size_t which, std::size_t slot) {
    const Object counter = pointer.at(block + sizeof(Address) + which * count.size(), count);
    const auto before = static_cast<std::int64_t>(counter.number());
    host_.write(counter.address, bytes_of(integer(count, before - 1)));
    if (before != (is_llvms ? 0 : 1)) return false;
    const Memory& memory = pointer.memory();
    evaluator_.call_on(memory.read<Address>(memory.read<Address>(block) + slot * sizeof(Address)),
                       block);
    return true;
  };
  if (was_last(0, 2)) was_last(1, is_llvms ? 4 : 3);
}

void Destructors::destroy(const Object& object) {
  const Type& type = object.type;
  switch (way_for(type)) {
    case Way::own_code:
      return evaluator_.call_on(code_for(type).value_or(0), object.address);
    case Way::by_parts: {
      const std::vector<values::Member> members = type.members();
      for (std::size_t i = members.size(); i-- > 0;) destroy(object.part(members[i]));
      return;
    }
    case Way::array:
      return destroy_elements(object.at(object.address, type.target()), type.length());
    case Way::vector: {
      const Object first = object.at(object.word(0), type.argument(0));
      if (!is_trivial(first.type))
        destroy_elements(first, (object.word(1) - first.address) / first.type.size());
      return deallocate(first.address);
    }
    case Way::unique_pointer:
      if (object.word(0) != 0) destroy(object.at(object.word(0), type.argument(0)));
      return deallocate(object.word(0));
    case Way::shared_pointer:
      return release_share(object);
    default:
      return;
  }
}

}  // namespace sonde::expr
