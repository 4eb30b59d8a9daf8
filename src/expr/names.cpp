#include "expr/names.h"

#include <dwarf.h>

#include <algorithm>

#include "base/text.h"
#include "target/unit.h"
#include "values/dies.h"
#include "values/type_names.h"

namespace sonde::expr {
namespace {

using values::die_in;
using values::each_child;
using values::name_of;
using Declared = Declaration::Kind;

int tag_of(Dwarf_Die die) {
  return dwarf_tag(&die);
}

bool has_attribute(Dwarf_Die die, unsigned name) {
  return dwarf_hasattr_integrate(&die, name) != 0;
}

bool is_record_tag(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool is_variable_tag(int tag) {
  return tag == DW_TAG_variable || tag == DW_TAG_formal_parameter;
}

bool is_open_enumeration(Dwarf_Die die) {
  return tag_of(die) == DW_TAG_enumeration_type && !has_attribute(die, DW_AT_enum_class);
}

std::optional<Language> language_of(Dwarf_Die die) {
  constexpr int c_plus_plus_17 = 0x2a;
  constexpr int c_plus_plus_20 = 0x2b;
  constexpr int c_17 = 0x2c;
  Dwarf_Die unit;
  switch (dwarf_srclang(dwarf_diecu(&die, &unit, nullptr, nullptr))) {
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case c_17:
      return Language::c;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case c_plus_plus_17:
    case c_plus_plus_20:
      return Language::cpp;
    default:
      return std::nullopt;
  }
}

// Where the last "::" outside template arguments is.
std::size_t last_scope_mark(std::string_view name) {
  std::size_t found = std::string_view::npos;
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    depth += name[i] == '<' ? 1 : name[i] == '>' ? -1 : 0;
    if (depth == 0 && name.substr(i).starts_with("::")) found = i++;
  }
  return found;
}

// Of several declarations of one name, the definition, and an object before a class.
int preference_for(Dwarf_Die die) {
  if (has_attribute(die, DW_AT_location) || has_attribute(die, DW_AT_const_value)) return 4;
  if (is_variable_tag(tag_of(die)) || tag_of(die) == DW_TAG_member) return 3;
  if (tag_of(die) == DW_TAG_subprogram) return 2;
  return dwarf_hasattr(&die, DW_AT_declaration) == 0 ? 1 : 0;
}

bool is_closure(const values::Type& record) {
  return name_of(record.plain().die().value_or(Dwarf_Die{})).empty() &&
         declares_function(record, "operator()");
}

bool has_member(const values::Type& record, std::string_view name) {
  return std::ranges::any_of(record.members(), [&](const values::Member& member) {
    return member.name == name || (member.name.empty() && has_member(member.type, name));
  });
}

bool has_method(const values::Type& record, std::string_view name) {
  return declares_function(record, name) ||
         std::ranges::any_of(record.members(), [&](const values::Member& member) {
           return member.is_base && has_method(member.type, name);
         });
}

}  // namespace

bool is_function_named(Dwarf_Die die, std::string_view name) {
  if (tag_of(die) != DW_TAG_subprogram) return false;
  const std::string_view own = name_of(die);
  if (own == name) return true;
  if (!own.ends_with('>')) return false;
  if (name.ends_with('>') && !name.starts_with("operator"))
    return values::canonical_name(values::short_type_name(own)) ==
           values::canonical_name(values::short_type_name(name));
  // "operator<<int>" is an instance of `<`, and "operator<< <int>" of `<<`.
  const std::string_view rest = own.starts_with(name) ? trim(own.substr(name.size())) : "";
  return rest.size() > 1 && rest[0] == '<' && !contains("< =", rest.substr(1, 1));
}

bool declares_function(const values::Type& record, std::string_view name) {
  bool found = false;
  each_child(record.plain().die().value_or(Dwarf_Die{}),
             [&](Dwarf_Die die) { found = found || is_function_named(die, name); });
  return found;
}

std::optional<values::Type> nested_type(const values::Type& record, std::string_view name) {
  std::optional<values::Type> found;
  each_child(record.plain().die().value_or(Dwarf_Die{}), [&](Dwarf_Die die) {
    if (tag_of(die) == DW_TAG_typedef && name_of(die) == name) found.emplace(record.catalog(), die);
  });
  for (const values::Member& member : record.members()) {
    if (!found && member.is_base) found = nested_type(member.type, name);
  }
  return found;
}

std::optional<Names> Names::at(Module& module, Address pc, std::size_t inline_level, int line) {
  Names names;
  names.module_ = &module;
  names.catalog_ = values::Catalog::of(module);
  names.pc_ = module.in_file(pc);
  Unit* unit = names.catalog_ != nullptr ? module.debug_info()->unit_at(names.pc_) : nullptr;
  const std::vector<Dwarf_Die> functions =
      unit != nullptr ? unit->scopes_at(names.pc_) : std::vector<Dwarf_Die>();
  if (inline_level >= functions.size()) return std::nullopt;
  const std::optional<Language> language = language_of(functions.front());
  if (!language) return std::nullopt;
  names.language_ = *language;
  names.function_ = functions.front();
  // The lines of Cython's source say nothing of the order of its C.
  const std::vector<Scope>& scopes = module.scopes_at(pc);
  if (unit->cython() == nullptr && inline_level < scopes.size()) {
    names.line_ = line != 0 ? line : scopes[inline_level].line;
    names.is_within_line_ = std::ranges::any_of(module.scopes_at(pc - 1), [&](const Scope& before) {
      return before.id == scopes[inline_level].id && before.line == names.line_;
    });
  }
  for (std::optional block = functions[functions.size() - 1 - inline_level]; block;) {
    names.blocks_.insert(names.blocks_.begin(), *block);
    block.reset();
    each_child(names.blocks_.front(), [&](Dwarf_Die die) {
      if (tag_of(die) == DW_TAG_lexical_block && dwarf_haspc(&die, names.pc_) == 1) block = die;
    });
  }
  return names;
}

Declaration Names::declared_by(Dwarf_Die die, Declared variable_kind) const {
  const int tag = tag_of(die);
  if (is_variable_tag(tag) || tag == DW_TAG_member) {
    const bool is_shared = tag == DW_TAG_member || has_attribute(die, DW_AT_external);
    return {is_shared ? Declared::global : variable_kind, die, values::Type::of(catalog_, die)};
  }
  if (tag == DW_TAG_template_value_parameter)
    return {Declared::constant, die, values::Type::of(catalog_, die)};
  if (tag == DW_TAG_template_type_parameter)
    return {Declared::type, die, values::Type::of(catalog_, die)};
  if (tag == DW_TAG_subprogram) return {Declared::function, die};
  if (tag != DW_TAG_enumerator) return {Declared::type, die, {catalog_, die}};
  return {Declared::constant, die, {catalog_, catalog_->scope_of(die).value_or(die)}};
}

std::optional<Declaration> Names::find_in_block(Dwarf_Die block, std::string_view name) const {
  std::optional<Declaration> found;
  each_child(block, [&](Dwarf_Die die) {
    const int tag = tag_of(die);
    if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_label ||
        tag == DW_TAG_imported_declaration)
      return;
    // In C, a structure's tag is no ordinary name.
    const bool is_tag =
        language_ == Language::c && (is_record_tag(tag) || tag == DW_TAG_enumeration_type);
    if (name_of(die) == name && !is_tag &&
        (!found || preference_for(die) > preference_for(found->die)))
      found = declared_by(die, Declared::local);
    if (!found && is_open_enumeration(die)) found = find_in_block(die, name);
  });
  // The optimiser leaves out of a copy what it has no use for.
  const std::optional<Dwarf_Die> origin = die_in(block, DW_AT_abstract_origin);
  return found || !origin ? found : find_in_block(*origin, name);
}

std::optional<Declaration> Names::find_local(std::string_view name,
                                             std::optional<Declaration>& later) const {
  for (Dwarf_Die block : blocks_) {
    std::optional<Declaration> found = find_in_block(block, name);
    if (!found) continue;
    const auto line = static_cast<int>(values::number_in(found->die, DW_AT_decl_line).value_or(0));
    // A line's own declaration has not been reached when the program stops at that line's start.
    if (line_ == 0 || line < line_ || tag_of(found->die) != DW_TAG_variable ||
        has_attribute(found->die, DW_AT_artificial))
      return found;
    // But a loop's variable is in scope all through the loop's first line.
    const bool is_loops =
        line == line_ && block.addr != blocks_.back().addr &&
        module_->scopes_at(module_->loaded(entry_of(&block))).front().line == line_;
    if (is_loops || (line == line_ && is_within_line_)) return found;
    if (!later) later = found;
  }
  return std::nullopt;
}

std::optional<Declaration> Names::find_through_this(std::string_view name) {
  std::optional<Declaration> later;
  std::optional<Declaration> self =
      language_ == Language::cpp ? find_local("this", later) : std::nullopt;
  if (!self) return std::nullopt;
  values::Type record = self->type.target();
  if (is_closure(record)) {
    if (has_member(record, name)) return Declaration{Declared::capture, self->die, self->type};
    const std::vector<values::Member> captures = record.members();
    const auto outer = std::ranges::find(captures, "this", &values::Member::name);
    if (outer == captures.end()) return std::nullopt;
    record = outer->type.kind() == values::Type::Kind::pointer ? outer->type.target() : outer->type;
  }
  if (name == "this") return self;
  if (has_member(record, name)) return Declaration{Declared::member};
  if (has_method(record, name)) return Declaration{Declared::method};
  return find_in(record, name);
}

std::optional<Declaration> Names::find_in(const values::Type& record, std::string_view name) {
  const std::optional<Dwarf_Die> die = record.plain().die();
  if (!die) return std::nullopt;
  std::optional<Declaration> found = find_in_block(*die, name);
  if (found && tag_of(found->die) == DW_TAG_member && !has_attribute(found->die, DW_AT_declaration))
    return Declaration{Declared::member};
  if (found && found->kind == Declared::global)
    return find_in_namespace(catalog_->visible_name(*die), name).value_or(*found);
  for (const values::Member& member : record.members()) {
    if (!found && member.is_base) found = find_in(member.type, name);
  }
  return found;
}

// The classes, functions and namespaces around the frame's function, innermost first.
std::vector<Dwarf_Die> Names::outer_scopes() const {
  std::vector<Dwarf_Die> scopes;
  for (std::optional scope = catalog_->scope_of(blocks_.back()); scope;
       scope = catalog_->scope_of(*scope))
    scopes.push_back(*scope);
  return scopes;
}

std::optional<Declaration> Names::find_in_namespace(const std::string& space,
                                                    std::string_view name) {
  const std::string wanted = values::canonical_name(space);
  const bool has_arguments = contains(name, "<");
  std::optional<Dwarf_Die> best;
  for (const Dwarf_Die die : catalog_->declarations_of(name, pc_)) {
    const int tag = tag_of(die);
    if (tag == DW_TAG_base_type ||
        (language_ == Language::c && (is_record_tag(tag) || tag == DW_TAG_enumeration_type)))
      continue;
    if (best && preference_for(die) <= preference_for(*best)) continue;
    const std::string own =
        has_arguments ? values::short_type_name(name_of(die)) : std::string(name_of(die));
    if (own != name && !is_function_named(die, name) &&
        (!has_arguments ||
         values::canonical_name(own) != values::canonical_name(values::short_type_name(name))))
      continue;
    if (values::canonical_name(catalog_->visible_scope_name(die)) == wanted) best = die;
  }
  return best ? std::optional(declared_by(*best, Declared::global)) : std::nullopt;
}

// Follows `using namespace` and `using space::name`.
std::optional<Declaration> Names::find_imported(Dwarf_Die scope, std::string_view name) {
  std::optional<Declaration> found;
  each_child(scope, [&](Dwarf_Die die) {
    const int tag = tag_of(die);
    if (found || (tag != DW_TAG_imported_module && tag != DW_TAG_imported_declaration)) return;
    const std::optional<Dwarf_Die> target = die_in(die, DW_AT_import);
    if (!target || name_of(*target).empty()) return;
    if (tag == DW_TAG_imported_module) {
      found = find_in_namespace(catalog_->visible_name(*target), name);
    } else if (name_of(*target) == name) {
      found = find_in_namespace(catalog_->visible_scope_name(*target), name);
    }
  });
  return found;
}

std::optional<Declaration> Names::find_outside(std::string_view name) {
  std::optional<Declaration> found;
  for (const Dwarf_Die block : blocks_) {
    if (!found) found = find_imported(block, name);
  }
  for (const Dwarf_Die scope : found ? std::vector<Dwarf_Die>() : outer_scopes()) {
    if (tag_of(scope) == DW_TAG_subprogram) {
      found = find_in_block(scope, name);
      Dwarf_Attribute place;
      Dwarf_Op* operations = nullptr;
      std::size_t count = 0;
      const bool is_static = found &&
                             dwarf_getlocation(dwarf_attr(&found->die, DW_AT_location, &place),
                                               &operations, &count) == 0 &&
                             count == 1 &&
                             (operations->atom == DW_OP_addr || operations->atom == DW_OP_addrx);
      if (found && found->kind == Declared::local && !is_static &&
          !has_attribute(found->die, DW_AT_const_value))
        found->kind = Declared::uncaptured;
    } else if (is_record_tag(tag_of(scope))) {
      found = find_in({catalog_, scope}, name);
    } else {
      found = find_in_namespace(catalog_->visible_name(scope), name);
      if (!found) found = find_imported(scope, name);
    }
    if (found) return found;
  }
  if (!found) found = find_in_namespace("", name);
  Dwarf_Die unit;
  return found ? found : find_imported(*dwarf_diecu(&function_, &unit, nullptr, nullptr), name);
}

std::optional<Declaration> Names::find_qualified(std::string_view scope, std::string_view name) {
  if (scope.empty()) return find_in_namespace("", name);
  const std::optional<Declaration> owner = find(std::string(scope));
  if (owner && owner->kind == Declared::type) return find_in(owner->type, name);
  if (scope.starts_with("::")) return find_in_namespace(std::string(scope.substr(2)), name);
  for (const Dwarf_Die outer : outer_scopes()) {
    if (tag_of(outer) != DW_TAG_namespace) continue;
    const std::string space = catalog_->visible_name(outer);
    if (auto found = space.empty() ? std::nullopt
                                   : find_in_namespace(space + "::" + std::string(scope), name))
      return found;
  }
  // The libraries' C names are their global ones: std::size_t, std::uint8_t.
  std::optional<Declaration> found = find_in_namespace(std::string(scope), name);
  return found || scope != "std" || !name.ends_with("_t") ? found : find_in_namespace("", name);
}

std::optional<Declaration> Names::find(const std::string& name) {
  if (const auto known = found_.find(name); known != found_.end()) return known->second;
  std::optional<Declaration> found;
  if (const std::size_t mark = last_scope_mark(name); mark != std::string_view::npos) {
    found = find_qualified(trim(name.substr(0, mark)), trim(name.substr(mark + 2)));
  } else {
    std::optional<Declaration> later;
    found = name == "this" ? find_through_this(name) : find_local(name, later);
    if (!found) found = find_through_this(name);
    if (!found) found = find_outside(name);
    if (found && later) found->is_hidden_from_gdb = true;
    // Where the name could mean nothing else, the user means the variable that is yet to be
    // declared.
    if (later && (!found || found->kind == Declared::function || found->kind == Declared::type))
      found = later;
  }
  return found_[name] = found;
}

std::vector<Dwarf_Die> Names::overloads(const std::string& name,
                                        const std::vector<values::Type>& arguments) {
  const bool is_operator = name.starts_with("operator") && !is_in_word(name.back());
  const std::size_t mark = is_operator ? std::string::npos : last_scope_mark(name);
  const std::string_view bare =
      trim(std::string_view(name).substr(mark == std::string::npos ? 0 : mark + 2));
  const std::optional<Declaration> found = is_operator ? std::nullopt : find(name);
  std::vector<Dwarf_Die> functions;
  const std::optional<Dwarf_Die> owner = found ? catalog_->scope_of(found->die) : std::nullopt;
  if (owner && is_record_tag(tag_of(*owner))) {
    each_child(*owner, [&](Dwarf_Die die) {
      if (is_function_named(die, bare)) functions.push_back(die);
    });
    return functions;
  }
  std::vector<std::string> spaces;
  if (found) spaces.push_back(catalog_->visible_scope_name(found->die));
  for (values::Type type : mark == std::string::npos ? arguments : std::vector<values::Type>()) {
    if (type.kind() == values::Type::Kind::pointer) type = type.target();
    const bool has_scope =
        type.kind() == values::Type::Kind::record || type.kind() == values::Type::Kind::enumeration;
    if (const auto die = has_scope ? type.plain().die() : std::nullopt)
      spaces.push_back(catalog_->visible_scope_name(*die));
  }
  // An operator's parameters say enough of where it belongs.
  for (const Dwarf_Die die : catalog_->declarations_of(bare, pc_)) {
    if (is_function_named(die, bare) &&
        (is_operator || std::ranges::count(spaces, catalog_->visible_scope_name(die)) > 0))
      functions.push_back(die);
  }
  return functions;
}

std::optional<values::Type> Names::named_type(std::string_view spelling) {
  const values::Type builtin = values::Type::builtin(spelling);
  const bool is_keyword = builtin.name() == "void" ? spelling == "void" : !spelling.ends_with("_t");
  if (is_keyword) return builtin;
  if (starts_with_one_of(spelling, {"struct ", "union ", "enum ", "class ", "typename "}))
    return catalog_->find(trim(spelling.substr(spelling.find(' '))), pc_);
  const std::optional<Declaration> found = find(std::string(spelling));
  if (found) return found->kind == Declared::type ? std::optional(found->type) : std::nullopt;
  // A program's debug information has only the typedefs that it uses.
  return builtin.size() > 0 ? std::optional(builtin) : std::nullopt;
}

std::optional<values::Type> Names::type(std::string_view spelling) {
  spelling = trim(spelling);
  for (const std::string_view word :
       {"const", "volatile", "__restrict__", "__restrict", "restrict"}) {
    if (spelling.size() <= word.size()) continue;
    if (spelling.ends_with(word) && !is_in_word(spelling[spelling.size() - word.size() - 1]))
      return type(spelling.substr(0, spelling.size() - word.size()));
    if (spelling.starts_with(word) && spelling[word.size()] == ' ')
      return type(spelling.substr(word.size()));
  }
  if (spelling.empty() || spelling.ends_with(')')) return std::nullopt;
  if (spelling.ends_with('*') || spelling.ends_with('&')) {
    const std::size_t length = spelling.size() - (spelling.ends_with("&&") ? 2 : 1);
    const std::optional<values::Type> target = type(spelling.substr(0, length));
    if (!target) return std::nullopt;
    return spelling.ends_with('*') ? target->pointer() : target->reference();
  }
  if (!spelling.ends_with(']')) return named_type(spelling);
  const std::size_t open = spelling.find('[', spelling.find_last_not_of("[]0123456789"));
  const std::size_t close = spelling.find(']', open);
  if (close == std::string_view::npos) return std::nullopt;
  std::string_view before = trim(spelling.substr(0, open));
  const bool is_pointer = before.ends_with("(*)");
  if (is_pointer) before.remove_suffix(3);
  const std::optional<std::int64_t> length =
      parse_integer(spelling.substr(open + 1, close - open - 1));
  const std::optional<values::Type> element =
      type(std::string(before).append(spelling.substr(close + 1)));
  if (!length || !element) return std::nullopt;
  return is_pointer ? element->array(*length).pointer() : element->array(*length);
}

Meaning Names::meaning_of(const std::string& name) {
  const std::optional<Declaration> found = find(name);
  if (!found) return values::Type::builtin(name).size() > 0 ? Meaning::type : Meaning::unknown;
  if (found->kind == Declared::function || found->kind == Declared::method) return Meaning::unknown;
  return found->kind == Declared::type ? Meaning::type : Meaning::value;
}

bool Names::is_imported(const std::string& name) {
  std::vector<Dwarf_Die> scopes = outer_scopes();
  scopes.insert(scopes.end(), blocks_.begin(), blocks_.end());
  dwarf_diecu(&function_, &scopes.emplace_back(), nullptr, nullptr);
  bool found = false;
  for (const Dwarf_Die scope : scopes) {
    each_child(scope, [&](Dwarf_Die die) {
      const std::optional<Dwarf_Die> target = die_in(die, DW_AT_import);
      found = found || (target &&
                        name_of(*target) == (tag_of(die) == DW_TAG_imported_module ? "std" : name));
    });
  }
  return found;
}

std::vector<std::string> Names::locals() const {
  std::vector<std::string> names;
  for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
    each_child(*block, [&](Dwarf_Die die) {
      if (is_variable_tag(tag_of(die)) && std::ranges::count(names, name_of(die)) == 0)
        names.emplace_back(name_of(die));
    });
  }
  return names;
}

std::vector<std::string> Names::unit_variables() const {
  std::vector<std::string> names;
  Dwarf_Die function = function_;
  Dwarf_Die unit;
  each_child(*dwarf_diecu(&function, &unit, nullptr, nullptr), [&](Dwarf_Die die) {
    if (tag_of(die) == DW_TAG_variable) names.emplace_back(name_of(die));
    if (is_open_enumeration(die))
      each_child(die, [&](Dwarf_Die each) { names.emplace_back(name_of(each)); });
  });
  return names;
}

}  // namespace sonde::expr
