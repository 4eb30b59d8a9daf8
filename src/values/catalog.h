#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "target/modules.h"
#include "values/type.h"

namespace sonde::values {

// The named types of one file's debug information. A compilation unit is listed on first use.
class Catalog {
 public:
  // Null if the module has no debug information. It lasts as long as the module's file is open.
  static Catalog* of(Module& module);

  explicit Catalog(Dwarf* dwarf);

  // A type as gdb spells it, such as "const Point *[3]", seen from the code at `pc`, which is an
  // address in the file. A reference gives what it refers to. Nothing for a name that stands for
  // several types there: GCC gives every instance of an alias template the same one.
  std::optional<Type> find(std::string_view spelling, Address pc);
  std::string qualified_name(Dwarf_Die type);
  // The declaration itself if there is no definition.
  Dwarf_Die definition_of(Dwarf_Die declaration);

  // The namespace, class, enumeration or function that it is declared in.
  std::optional<Dwarf_Die> scope_of(Dwarf_Die die);
  // As the source would qualify it: with no unnamed or inline namespace, and no unscoped
  // enumeration.
  std::string visible_name(Dwarf_Die die);
  std::string visible_scope_name(Dwarf_Die die);
  // The types, variables, functions and enumerators of that name, in any scope. Other units are
  // searched only if that of `pc` has none, and never for their private variables.
  std::vector<Dwarf_Die> declarations_of(std::string_view name, Address pc);

 private:
  struct Entry {
    Dwarf_Die die;
    const Entry* scope;  // a namespace, a class or a function
  };

  void list_unit(Dwarf_Die unit);
  void list_children(Dwarf_Die parent, const Entry* scope);
  std::optional<Dwarf_Die> find_named(std::string_view name, Address pc);
  std::optional<Dwarf_Die> find_listed(std::string_view name, Address pc);

  std::vector<std::pair<Dwarf_Die, Dwarf_Die>> units_;  // each with its tree, which may be split
  std::unordered_map<const void*, Entry> entries_;
  std::unordered_multimap<std::string_view, const Entry*> by_identifier_;
  std::unordered_multimap<std::string_view, const Entry*> objects_;  // all but types
  std::map<const void*, Dwarf_Die> definitions_;
};

}  // namespace sonde::values
