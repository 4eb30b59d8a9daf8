// C and C++'s rules of name lookup, over the debug information.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/syntax.h"
#include "target/modules.h"
#include "values/catalog.h"

namespace sonde::expr {

struct Declaration {
  enum class Kind : std::uint8_t {
    local,
    global,    // a static member too
    constant,  // an enumerator, or a template's value parameter
    member,    // of *this
    capture,   // a member of the lambda that `this` points to, as Clang has it
    method,    // of *this
    function,
    type,
    uncaptured,  // a local of the function around a lambda
  };
  Kind kind = Kind::local;
  Dwarf_Die die{};
  values::Type type;
  // A local that is declared further down has this name too, and gdb would take that one.
  bool is_hidden_from_gdb = false;
};

// The names that are in scope at one place in the code.
class Names {
 public:
  // `pc` is where the code is loaded. Nothing unless it is C or C++ with debug information.
  // `line` is the frame's, if that is not simply the line of `pc`.
  static std::optional<Names> at(Module& module, Address pc, std::size_t inline_level,
                                 int line = 0);

  [[nodiscard]] Language language() const { return language_; }
  [[nodiscard]] Module& module() const { return *module_; }
  // The real function, which may have the code inlined.
  [[nodiscard]] Dwarf_Die function() const { return function_; }

  // The name may be qualified.
  std::optional<Declaration> find(const std::string& name);
  // The functions that a call of the name may mean: those beside the one that `find` gives, and
  // those in the namespaces of the arguments' types.
  std::vector<Dwarf_Die> overloads(const std::string& name,
                                   const std::vector<values::Type>& arguments);
  // A static member, an enumerator or a type of the class or of its bases.
  std::optional<Declaration> find_in(const values::Type& record, std::string_view name);
  // As it is written in a cast: "const unsigned long *".
  std::optional<values::Type> type(std::string_view spelling);
  Meaning meaning_of(const std::string& name);
  // Whether a `using` brings the standard library's overloads of the name into scope.
  bool is_imported(const std::string& name);
  // Arguments first.
  [[nodiscard]] std::vector<std::string> locals() const;
  // The variables and enumerators at the top of the compilation unit.
  [[nodiscard]] std::vector<std::string> unit_variables() const;

 private:
  Names() = default;

  [[nodiscard]] Declaration declared_by(Dwarf_Die die, Declaration::Kind variable_kind) const;
  [[nodiscard]] std::optional<Declaration> find_in_block(Dwarf_Die block,
                                                         std::string_view name) const;
  std::optional<Declaration> find_local(std::string_view name,
                                        std::optional<Declaration>& later) const;
  std::optional<Declaration> find_through_this(std::string_view name);
  std::optional<Declaration> find_outside(std::string_view name);
  std::optional<Declaration> find_in_namespace(const std::string& space, std::string_view name);
  std::optional<Declaration> find_qualified(std::string_view scope, std::string_view name);
  std::optional<Declaration> find_imported(Dwarf_Die scope, std::string_view name);
  [[nodiscard]] std::vector<Dwarf_Die> outer_scopes() const;
  std::optional<values::Type> named_type(std::string_view spelling);

  Module* module_ = nullptr;
  values::Catalog* catalog_ = nullptr;
  Address pc_ = 0;  // in the file
  int line_ = 0;
  bool is_within_line_ = false;  // past the line's start, as a caller is
  Language language_ = Language::c;
  Dwarf_Die function_{};
  std::vector<Dwarf_Die> blocks_;  // innermost first; the last is the frame's function
  std::map<std::string, std::optional<Declaration>> found_;
};

// An instance of a template has its plain name too.
bool is_function_named(Dwarf_Die die, std::string_view name);
// Whether the class itself, not a base, declares a member function of this name.
bool declares_function(const values::Type& record, std::string_view name);
// A nested typedef of the class or of its bases.
std::optional<values::Type> nested_type(const values::Type& record, std::string_view name);

}  // namespace sonde::expr
