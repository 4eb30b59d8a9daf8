#include "expr/overloads.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

#include "expr/library.h"
#include "values/dies.h"
#include "values/type_names.h"

namespace sonde::expr {
namespace {

using Binding = Parameter::Binding;
using values::each_child;
using values::name_of;

// How well an argument fits a parameter. Lower is better, and the gaps leave room to break ties.
using Rank = int;
constexpr Rank exact = 0;
constexpr Rank promotion = 100;
constexpr Rank conversion = 200;
constexpr Rank to_void_pointer = 280;
constexpr Rank pointer_to_bool = 290;
constexpr Rank user_conversion = 400;
constexpr Rank through_ellipsis = 500;

bool is_const(Type type) {
  constexpr int most_layers = 64;
  for (int i = 0; i < most_layers && type.die(); ++i) {
    Dwarf_Die die = type.die().value_or(Dwarf_Die{});
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_const_type) return true;
    if (tag != DW_TAG_typedef && tag != DW_TAG_volatile_type && tag != DW_TAG_restrict_type) break;
    type = Type::of(type.catalog(), die);
  }
  return false;
}

Parameter parameter_of(values::Catalog* catalog, Dwarf_Die die) {
  const Type type = Type::of(catalog, die);
  const bool is_this = dwarf_hasattr_integrate(&die, DW_AT_artificial) != 0;
  if (!is_this && type.kind() != TypeKind::reference) return {type};
  Dwarf_Die plain = type.die().value_or(Dwarf_Die{});
  dwarf_peel_type(&plain, &plain);
  if (dwarf_tag(&plain) == DW_TAG_rvalue_reference_type)
    return {type.target(), Binding::rvalue_reference};
  return {type.target(), is_const(type.target()) ? Binding::const_reference : Binding::reference};
}

void add_parameters(Function& function, values::Catalog* catalog, Dwarf_Die parent) {
  each_child(parent, [&](Dwarf_Die die) {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_GNU_formal_parameter_pack) add_parameters(function, catalog, die);
    if (tag == DW_TAG_unspecified_parameters) function.is_variadic = true;
    if (tag != DW_TAG_formal_parameter) return;
    if (function.parameters.empty())
      function.is_method = dwarf_hasattr_integrate(&die, DW_AT_artificial) != 0;
    function.parameters.push_back(parameter_of(catalog, die));
  });
}

std::optional<Rank> rank_of_class(const Type& from, const Type& to) {
  const auto path = path_to_base(from, to);
  if (!path) return std::nullopt;
  return path->empty() ? exact : conversion + 2 * static_cast<Rank>(path->size());
}

std::optional<Rank> rank_of_pointer(const Value& argument, const Type& to) {
  const Type& from = argument.type();
  if (argument.role == Value::Role::null) return conversion;
  if (is_integer(from)) {
    const bool is_zero =
        !argument.is_place && !argument.is_in_memory() && argument.object.number() == 0;
    return is_zero ? std::optional(conversion) : std::nullopt;
  }
  if (from.kind() != TypeKind::pointer && from.kind() != TypeKind::array) return std::nullopt;
  const bool is_literal = from.kind() == TypeKind::array && !argument.is_in_memory();
  const bool had_const = is_literal || is_const(from.target());
  if (had_const && !is_const(to.target())) return std::nullopt;
  const Rank added_const = had_const == is_const(to.target()) ? 0 : 1;
  if (const std::optional<Rank> rank = rank_of_class(from.target(), to.target()))
    return *rank + added_const;
  if (to.target().plain().name() == "void") return to_void_pointer + added_const;
  return std::nullopt;
}

std::optional<Rank> rank_of_number(const Value& argument, const Type& to) {
  const Type& from = argument.type();
  if (from.kind() == TypeKind::pointer || from.kind() == TypeKind::array)
    return to.kind() == TypeKind::boolean ? std::optional(pointer_to_bool) : std::nullopt;
  if (is_same(from, to)) return exact;
  Dwarf_Die die = from.plain().die().value_or(Dwarf_Die{});
  const bool is_scoped =
      from.kind() == TypeKind::enumeration && dwarf_hasattr(&die, DW_AT_enum_class) != 0;
  if (!is_scalar(from) || is_scoped || to.kind() == TypeKind::enumeration) return std::nullopt;
  const bool is_float = from.kind() == TypeKind::floating && from.size() == sizeof(float);
  const Type wider =
      is_float ? Type::builtin("double") : promoted(from, argument.object.bit_count, true);
  return is_same(wider, to) ? promotion : conversion;
}

std::optional<Rank> rank_of_value(const Value& argument, const Type& to) {
  const Type& from = argument.type();
  if (to.kind() == TypeKind::record) {
    const bool is_text =
        to.template_name() == "std::basic_string" && values::character_type(to).size() == 1;
    if (argument.role == Value::Role::text) return is_text ? std::optional(exact) : std::nullopt;
    if (from.kind() == TypeKind::record) return rank_of_class(from, to);
    return is_text && from.target().kind() == TypeKind::character ? std::optional(user_conversion)
                                                                  : std::nullopt;
  }
  if (to.kind() == TypeKind::array) return is_same(from, to) ? std::optional(exact) : std::nullopt;
  if (!is_scalar(to) || argument.role == Value::Role::text) return std::nullopt;
  if (from.kind() != TypeKind::record)
    return to.kind() == TypeKind::pointer ? rank_of_pointer(argument, to)
                                          : rank_of_number(argument, to);
  std::optional<Rank> best;
  for (const Function& each : conversions_to_scalars(from, false)) {
    const std::optional<Rank> second = rank_of_value(place(argument.object.at(0, each.result)), to);
    if (second)
      best = std::min(best.value_or(through_ellipsis), user_conversion + 2 * (*second / promotion));
  }
  return best;
}

std::optional<Rank> rank_of(const Value& argument, const Parameter& parameter, bool is_object) {
  const std::optional<Rank> rank = rank_of_value(argument, parameter.type);
  if (!rank || parameter.binding == Binding::value) return rank;
  const bool is_lvalue =
      is_object || (argument.is_place && path_to_base(argument.type(), parameter.type));
  const bool is_fixed = is_const(argument.type());
  if (parameter.binding == Binding::const_reference) return *rank + (is_lvalue && is_fixed ? 0 : 1);
  const bool binds = parameter.binding == Binding::reference ? is_lvalue && !is_fixed : !is_lvalue;
  return binds ? rank : std::nullopt;
}

struct Fit {
  const Function* function;
  std::vector<Rank> ranks;
};

// Parameters beyond the arguments are passed over.
std::optional<Fit> fit_of(const Function& function, std::span<const Value> arguments) {
  if (arguments.size() > function.parameters.size() && !function.is_variadic) return std::nullopt;
  Fit fit{&function, {}};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<Rank> rank =
        i < function.parameters.size()
            ? rank_of(arguments[i], function.parameters[i], i == 0 && function.is_method)
            : through_ellipsis;
    const bool is_object = i == 0 && function.is_method;
    if (!rank || (function.is_deduced && !is_object && *rank >= promotion)) return std::nullopt;
    fit.ranks.push_back(*rank);
  }
  return fit;
}

// A declaration and its definition, or the copies of one in several units.
bool are_alike(const Function& one, const Function& other) {
  return name_of(one.die) == name_of(other.die) &&
         std::ranges::equal(one.parameters, other.parameters,
                            [](const Parameter& a, const Parameter& b) {
                              return a.binding == b.binding && is_same(a.type, b.type);
                            });
}

bool is_better(const Fit& one, const Fit& other) {
  for (std::size_t i = 0; i < one.ranks.size(); ++i) {
    if (one.ranks[i] > other.ranks[i]) return false;
  }
  return one.ranks != other.ranks || (!one.function->is_deduced && other.function->is_deduced);
}

void add_methods(const Type& record, const std::function<bool(Dwarf_Die)>& is_wanted,
                 std::string_view written, std::vector<Function>& found) {
  const std::size_t before = found.size();
  each_child(record.plain().die().value_or(Dwarf_Die{}), [&](Dwarf_Die die) {
    // `using Base::name` adds the base's.
    if (dwarf_tag(&die) == DW_TAG_imported_declaration)
      die = values::die_in(die, DW_AT_import).value_or(die);
    if (dwarf_tag(&die) == DW_TAG_subprogram && is_wanted(die))
      found.push_back(function_of(record.catalog(), die, written));
  });
  if (found.size() > before) return;
  for (const values::Member& member : record.members()) {
    if (member.is_base) add_methods(member.type, is_wanted, written, found);
  }
}

}  // namespace

std::string linkage_name_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  const char* name = dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute));
  return name != nullptr ? name : "";
}

// An older dwarf_decl_file refuses file 0, which is Clang's main one.
const char* declaring_file(Dwarf_Die die) {
  if (values::number_in(die, DW_AT_decl_file) != 0U) return dwarf_decl_file(&die);
  Dwarf_Die unit;
  return dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr ? dwarf_diename(&unit) : nullptr;
}

bool is_same(const Type& one, const Type& other) {
  return values::canonical_name(one.plain().name()) == values::canonical_name(other.plain().name());
}

std::optional<std::vector<values::Member>> path_to_base(const Type& derived, const Type& base) {
  if (is_same(derived, base)) return std::vector<values::Member>();
  for (const values::Member& member : derived.members()) {
    auto rest = member.is_base ? path_to_base(member.type, base) : std::nullopt;
    if (!rest) continue;
    rest->insert(rest->begin(), member);
    return rest;
  }
  return std::nullopt;
}

std::optional<Address> base_address(Object object, const Type& base) {
  const auto path = path_to_base(object.type, base);
  if (!path) return std::nullopt;
  for (const values::Member& member : *path) object = object.part(member);
  return object.address;
}

Function function_of(values::Catalog* catalog, Dwarf_Die die, std::string_view written) {
  Function function{.die = die, .result = Type::of(catalog, die)};
  function.is_deduced = !written.ends_with('>')
                            ? name_of(die).ends_with('>') && name_of(die) != written
                            : written.starts_with("operator") && name_of(die) != written;
  add_parameters(function, catalog, die);
  return function;
}

std::vector<Function> methods_named(const Type& record, std::string_view name) {
  std::vector<Function> found;
  add_methods(
      record, [&](Dwarf_Die die) { return is_function_named(die, name); }, name, found);
  return found;
}

std::vector<Function> conversions_to_scalars(const Type& record, bool with_explicit) {
  std::vector<Function> found;
  add_methods(
      record,
      [&](Dwarf_Die die) {
        return name_of(die).starts_with("operator ") &&
               (with_explicit || dwarf_hasattr(&die, DW_AT_explicit) == 0);
      },
      "", found);
  std::erase_if(found,
                [](const Function& each) { return !each.is_method || !is_scalar(each.result); });
  return found;
}

std::optional<Function> best_overload(const std::vector<Function>& candidates,
                                      std::span<const Value> arguments) {
  std::vector<Fit> fits;
  for (const Function& each : candidates) {
    const bool is_known =
        std::ranges::any_of(fits, [&](const Fit& fit) { return are_alike(*fit.function, each); });
    if (const std::optional<Fit> fit = is_known ? std::nullopt : fit_of(each, arguments))
      fits.push_back(*fit);
  }
  const auto lacks_arguments = [&](const Fit& fit) {
    return fit.function->parameters.size() > arguments.size();
  };
  if (fits.empty()) return std::nullopt;
  const std::string_view name = name_of(fits.front().function->die);
  // One with more parameters is a rival only if it fits better, since an equal one would not
  // compile.
  const auto best = std::ranges::find_if(fits, [&](const Fit& fit) {
    return !lacks_arguments(fit) && std::ranges::all_of(fits, [&](const Fit& other) {
      return &other == &fit ||
             (lacks_arguments(other) ? !is_better(other, fit) : is_better(fit, other));
    });
  });
  if (best == fits.end() && std::ranges::any_of(fits, lacks_arguments))
    fail(fmt::format(
             "{} has more parameters, and the debug information doesn't give their defaults", name),
         "Give every argument.");
  if (best == fits.end())
    fail(fmt::format("the call of {} is ambiguous", name),
         "Cast the arguments to the types of the one that you mean.");
  const bool is_inexact =
      std::any_of(best->ranks.begin() + (best->function->is_method ? 1 : 0), best->ranks.end(),
                  [](Rank rank) { return rank >= promotion; });
  if (is_inexact && !name.starts_with("operator") &&
      std::ranges::any_of(candidates, &Function::is_deduced))
    fail(fmt::format("can't tell whether the template {} would take these arguments", name),
         "Cast them to the types of the one that you mean.");
  return *best->function;
}

}  // namespace sonde::expr
