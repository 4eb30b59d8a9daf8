// C++'s choice among the overloads of a function.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expr/value.h"

namespace sonde::expr {

struct Parameter {
  enum class Binding : std::uint8_t { value, reference, const_reference, rvalue_reference };
  Type type;  // of a reference, what it refers to
  Binding binding = Binding::value;
};

struct Function {
  Dwarf_Die die{};
  Type result;
  std::vector<Parameter> parameters;  // a method's object comes first, as a reference
  bool is_method = false;             // and not static
  bool is_variadic = false;
  bool is_deduced = false;      // an instance of a template whose arguments the call leaves out
  std::optional<Address> code;  // of one that is called through a pointer
};

std::string linkage_name_of(Dwarf_Die die);
// Null if it is unknown. It may be relative to the unit's folder.
const char* declaring_file(Dwarf_Die die);

// `written` is the name in the call.
Function function_of(values::Catalog* catalog, Dwarf_Die die, std::string_view written);
// Those of the class, or else of the bases that have any.
std::vector<Function> methods_named(const Type& record, std::string_view name);
// Its `operator int`, `operator bool` and the like.
std::vector<Function> conversions_to_scalars(const Type& record, bool with_explicit);

// Nothing if none takes the arguments. It throws where the debug information can't settle the
// choice: that has no default arguments, and only the instances of a template that the program
// uses.
std::optional<Function> best_overload(const std::vector<Function>& candidates,
                                      std::span<const Value> arguments);

bool is_same(const Type& one, const Type& other);
// The base classes that lead from `derived` to `base`. Nothing if none do.
std::optional<std::vector<values::Member>> path_to_base(const Type& derived, const Type& base);
std::optional<Address> base_address(Object object, const Type& base);

}  // namespace sonde::expr
