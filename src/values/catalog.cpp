#include "values/catalog.h"

#include <dwarf.h>

#include <algorithm>

#include "base/text.h"
#include "values/dies.h"
#include "values/type_names.h"

namespace sonde::values {
namespace {

// The definition of a class is looked for in all units of a file with no more than these.
constexpr std::size_t most_units_searched = 32;

std::string_view identifier_of(std::string_view name) {
  name = name.substr(0, name.find('<'));
  const bool is_integer = name.ends_with(" int") || name.starts_with("unsigned") ||
                          name.starts_with("long") || name.starts_with("short");
  return is_integer ? "int" : name.substr(name.find_last_of(": ") + 1);
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text = trim(text.substr(0, text.size() - suffix.size()));
  return true;
}

bool is_declaration(Dwarf_Die die) {
  return dwarf_hasattr(&die, DW_AT_declaration) != 0;
}

bool are_rival_aliases(Dwarf_Die one, Dwarf_Die other) {
  if (dwarf_tag(&one) != DW_TAG_typedef || dwarf_tag(&other) != DW_TAG_typedef) return false;
  // Each unit has its own copy of a type.
  return one.cu == other.cu && dwarf_peel_type(&one, &one) == 0 &&
         dwarf_peel_type(&other, &other) == 0 && one.addr != other.addr;
}

}  // namespace

Catalog* Catalog::of(Module& module) {
  static std::vector<std::pair<std::weak_ptr<ElfFile>, std::unique_ptr<Catalog>>> known;
  if (module.debug_info() == nullptr) return nullptr;
  std::erase_if(known, [](const auto& each) { return each.first.expired(); });
  for (const auto& [file, catalog] : known) {
    if (file.lock() == module.shared_file()) return catalog.get();
  }
  known.emplace_back(module.shared_file(), std::make_unique<Catalog>(module.debug_info()->dwarf()));
  return known.back().second.get();
}

Catalog::Catalog(Dwarf* dwarf) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  Dwarf_Die split;
  std::uint8_t kind = 0;
  while (dwarf_get_units(dwarf, unit, &unit, nullptr, &kind, &die, &split) == 0) {
    units_.emplace_back(die, kind == DW_UT_skeleton && split.addr != nullptr ? split : die);
  }
}

void Catalog::list_unit(Dwarf_Die unit) {
  if (entries_.emplace(unit.addr, Entry{unit, nullptr}).second) list_children(unit, nullptr);
}

void Catalog::list_children(Dwarf_Die parent, const Entry* scope) {
  const int tag = dwarf_tag(&parent);
  const bool is_in_function = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
  const bool is_in_class =
      tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
  each_child(parent, [&](Dwarf_Die die) {
    const auto add = [&] { return &entries_.emplace(die.addr, Entry{die, scope}).first->second; };
    switch (dwarf_tag(&die)) {
      case DW_TAG_subprogram:
        if (const Entry* entry = add(); !is_declaration(die)) list_children(die, entry);
        if (!is_in_class && dwarf_hasattr(&die, DW_AT_name) != 0)
          objects_.emplace(identifier_of(name_of(die)), add());
        break;
      case DW_TAG_member:
        if (is_declaration(die)) add();
        break;
      case DW_TAG_variable:
      case DW_TAG_enumerator:
        if (!is_in_function) objects_.emplace(name_of(die), add());
        break;
      case DW_TAG_enumeration_type:
        list_children(die, add());
        by_identifier_.emplace(identifier_of(name_of(die)), add());
        break;
      case DW_TAG_lexical_block:
        list_children(die, scope);
        break;
      case DW_TAG_namespace:
        list_children(die, add());
        break;
      case DW_TAG_imported_unit:
        if (const auto unit = die_in(die, DW_AT_import)) list_unit(*unit);
        break;
      case DW_TAG_structure_type:
      case DW_TAG_class_type:
      case DW_TAG_union_type:
        list_children(die, add());
        [[fallthrough]];
      case DW_TAG_typedef:
      case DW_TAG_base_type:
        by_identifier_.emplace(identifier_of(name_of(die)), add());
        break;
      default:
        break;
    }
  });
}

std::string Catalog::qualified_name(Dwarf_Die type) {
  type = die_in(type, DW_AT_specification).value_or(type);
  Dwarf_Die unit;
  if (dwarf_diecu(&type, &unit, nullptr, nullptr) != nullptr) list_unit(unit);
  std::string name(name_of(type));
  if (name.empty()) name = dwarf_tag(&type) == DW_TAG_namespace ? "(anonymous namespace)" : "{...}";
  const auto entry = entries_.find(type.addr);
  if (entry == entries_.end() || entry->second.scope == nullptr) return name;
  Dwarf_Die scope = entry->second.scope->die;
  return dwarf_tag(&scope) == DW_TAG_subprogram ? name : qualified_name(scope) + "::" + name;
}

std::optional<Dwarf_Die> Catalog::scope_of(Dwarf_Die die) {
  for (const unsigned link : {DW_AT_abstract_origin, DW_AT_abstract_origin, DW_AT_specification})
    die = die_in(die, link).value_or(die);
  Dwarf_Die unit;
  if (dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr) list_unit(unit);
  const auto entry = entries_.find(die.addr);
  if (entry == entries_.end() || entry->second.scope == nullptr) return std::nullopt;
  return entry->second.scope->die;
}

std::string Catalog::visible_scope_name(Dwarf_Die die) {
  std::optional<Dwarf_Die> scope = scope_of(die);
  if (!scope) return {};
  const int tag = dwarf_tag(&*scope);
  const bool is_open =
      tag == DW_TAG_enumeration_type && dwarf_hasattr(&*scope, DW_AT_enum_class) == 0;
  return is_open ? visible_scope_name(*scope)
                 : visible_name(*scope) + (tag == DW_TAG_subprogram ? "()" : "");
}

std::string Catalog::visible_name(Dwarf_Die die) {
  std::string outer = visible_scope_name(die);
  const std::string_view name = name_of(die);
  const bool is_open = dwarf_tag(&die) == DW_TAG_namespace &&
                       (name.empty() || dwarf_hasattr(&die, DW_AT_export_symbols) != 0);
  if (is_open) return outer;
  return outer.append(outer.empty() ? "" : "::").append(name.empty() ? "{...}" : name);
}

std::vector<Dwarf_Die> Catalog::declarations_of(std::string_view name, Address pc) {
  const Dwarf_CU* own = nullptr;
  for (auto& [unit, tree] : units_) {
    if (own != nullptr || dwarf_haspc(&unit, pc) != 1) continue;
    list_unit(tree);
    own = tree.cu;
  }
  const auto listed = [&](bool is_near) {
    std::vector<Dwarf_Die> found;
    for (const auto* index : {&objects_, &by_identifier_}) {
      const auto [first, last] = index->equal_range(identifier_of(name));
      for (auto each = first; each != last; ++each) {
        Dwarf_Die die = each->second->die;
        const bool is_private = dwarf_tag(&die) == DW_TAG_variable &&
                                dwarf_hasattr_integrate(&die, DW_AT_external) == 0;
        if (is_near ? die.cu == own : !is_private) found.push_back(die);
      }
    }
    return found;
  };
  if (std::vector<Dwarf_Die> near = listed(true);
      !near.empty() || units_.size() > most_units_searched)
    return near;
  for (const auto& [unit, tree] : units_) list_unit(tree);
  return listed(false);
}

// A function's own type hides any other. Files can differ on what a name means, so the unit of the
// code comes next.
std::optional<Dwarf_Die> Catalog::find_listed(std::string_view name, Address pc) {
  const std::string wanted = canonical_name(name);
  std::optional<Dwarf_Die> best;
  int best_rank = -1;
  bool is_ambiguous = false;
  const std::string bare = template_of(name);
  const auto [first, last] = by_identifier_.equal_range(identifier_of(bare));
  for (auto each = first; each != last; ++each) {
    Dwarf_Die die = each->second->die;
    Dwarf_Die scope = each->second->scope != nullptr ? each->second->scope->die : die;
    const bool is_local = dwarf_tag(&scope) == DW_TAG_subprogram;
    if (is_local && dwarf_haspc(&scope, pc) != 1) continue;
    if (canonical_name(qualified_name(die)) != wanted) continue;
    Dwarf_Die unit;
    const bool is_near = dwarf_haspc(dwarf_diecu(&die, &unit, nullptr, nullptr), pc) == 1;
    const int rank = (is_local ? 4 : 0) + (is_declaration(die) ? 0 : 2) + (is_near ? 1 : 0);
    if (rank < best_rank) continue;
    is_ambiguous = best && rank == best_rank && (is_ambiguous || are_rival_aliases(*best, die));
    if (rank > best_rank) best = die;
    best_rank = rank;
  }
  return is_ambiguous ? std::nullopt : best;
}

std::optional<Dwarf_Die> Catalog::find_named(std::string_view name, Address pc) {
  for (auto& [unit, tree] : units_) {
    if (pc != 0 && dwarf_haspc(&unit, pc) == 1) list_unit(tree);
  }
  const std::optional<Dwarf_Die> found = find_listed(name, pc);
  if ((found && !is_declaration(*found)) || units_.size() > most_units_searched) return found;
  for (const auto& [unit, tree] : units_) list_unit(tree);
  return find_listed(name, pc);
}

Dwarf_Die Catalog::definition_of(Dwarf_Die declaration) {
  const auto [known, is_new] = definitions_.emplace(declaration.addr, declaration);
  if (is_new) known->second = find_named(qualified_name(declaration), 0).value_or(declaration);
  return known->second;
}

std::optional<Type> Catalog::find(std::string_view spelling, Address pc) {
  for (const char* ignored : {"&", " const", " volatile", " restrict", " __restrict__"}) {
    if (remove_suffix(spelling, ignored)) return find(spelling, pc);
  }
  if (remove_suffix(spelling, "*")) {
    const std::optional<Type> target = find(spelling, pc);
    return target ? std::optional(target->pointer()) : std::nullopt;
  }
  if (spelling.ends_with(']')) {
    const std::size_t open = spelling.find('[', spelling.find_last_not_of("[]0123456789"));
    const std::size_t close = spelling.find(']', open);
    if (close == std::string_view::npos) return std::nullopt;
    const auto length = parse_integer(spelling.substr(open + 1, close - open - 1));
    const std::string rest =
        std::string(spelling.substr(0, open)).append(spelling.substr(close + 1));
    const std::optional<Type> element = length ? find(trim(rest), pc) : std::nullopt;
    return element ? std::optional(element->array(*length)) : std::nullopt;
  }
  if (spelling.empty() || spelling.ends_with(')')) return std::nullopt;
  if (spelling.starts_with("const ")) spelling.remove_prefix(spelling.find(' ') + 1);
  const std::optional<Dwarf_Die> die = find_named(spelling, pc);
  return die ? std::optional(Type(this, *die)) : std::nullopt;
}

}  // namespace sonde::values
