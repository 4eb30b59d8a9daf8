#include "expr/fortran/scope.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "expr/locations.h"
#include "target/unit.h"
#include "values/dies.h"

namespace sonde::expr::fortran {
namespace {

using values::die_in;
using values::each_child;
using values::name_of;

constexpr int deepest_type = 16;
constexpr const char* optimised_out = "optimized out";

int tag_in(Dwarf_Die die) {
  return die.addr != nullptr ? dwarf_tag(&die) : 0;
}

bool has(Dwarf_Die die, unsigned attribute) {
  return dwarf_hasattr_integrate(&die, attribute) != 0;
}

bool is_data(Dwarf_Die die) {
  return tag_in(die) == DW_TAG_variable || tag_in(die) == DW_TAG_formal_parameter ||
         tag_in(die) == DW_TAG_constant;
}

Dwarf_Die origin_of(Dwarf_Die die) {
  for (int depth = 0; depth < deepest_type; ++depth)
    die = die_in(die, DW_AT_abstract_origin).value_or(die);
  return die;
}

// Through qualifiers.
Dwarf_Die type_in(Dwarf_Die die) {
  for (int depth = 0; depth < deepest_type; ++depth) {
    Dwarf_Attribute attribute;
    if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &die) == nullptr)
      break;
    const int tag = tag_in(die);
    if (tag != DW_TAG_const_type && tag != DW_TAG_restrict_type && tag != DW_TAG_volatile_type &&
        tag != DW_TAG_typedef)
      return die;
  }
  return {};
}

// Innermost first.
std::vector<Dwarf_Die> scopes_around(Dwarf_Die die) {
  Dwarf_Die* found = nullptr;
  const int count = dwarf_getscopes_die(&die, &found);
  const std::unique_ptr<Dwarf_Die, decltype(&std::free)> owned(found, &std::free);
  return count > 1 ? std::vector(found + 1, found + count) : std::vector<Dwarf_Die>();
}

// A unit only declares the modules that it uses.
std::vector<Dwarf_Die> modules_called(Dwarf* dwarf, std::string_view name) {
  std::vector<Dwarf_Die> modules;
  Dwarf_Die unit;
  for (Dwarf_CU* next = nullptr;
       dwarf_get_units(dwarf, next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
    if (!has(unit, DW_AT_identifier_case)) continue;
    each_child(unit, [&](Dwarf_Die die) {
      if (tag_in(die) == DW_TAG_module && name_of(die) == name)
        modules.insert(has(die, DW_AT_declaration) ? modules.end() : modules.begin(), die);
    });
  }
  return modules;
}

std::optional<Dwarf_Die> declared_in(Dwarf_Die scope, std::string_view name) {
  std::optional<Dwarf_Die> found;
  each_child(scope, [&](Dwarf_Die die) {
    if (found && is_data(*found)) return;
    if (tag_in(die) == DW_TAG_common_block) {
      if (const auto member = declared_in(die, name)) found = member;
    } else if (is_data(die) || tag_in(die) == DW_TAG_subprogram) {
      // gfortran's variable for a function's result.
      const std::string_view own = name_of(die);
      if (own == name || (own.starts_with("__result_") && own.substr(9) == name)) found = die;
    }
  });
  const std::optional<Dwarf_Die> origin = die_in(scope, DW_AT_abstract_origin);
  return found || !origin ? found : declared_in(*origin, name);
}

// By `use`, which may rename.
std::optional<Dwarf_Die> used_in(Dwarf_Die scope, std::string_view name, Dwarf* dwarf,
                                 std::set<std::string_view>& seen) {
  std::optional<Dwarf_Die> found;
  each_child(origin_of(scope), [&](Dwarf_Die die) {
    const std::optional<Dwarf_Die> target = found ? std::nullopt : die_in(die, DW_AT_import);
    if (!target) return;
    if (tag_in(*target) != DW_TAG_module) {
      if ((name_of(die).empty() ? name_of(*target) : name_of(die)) == name) found = target;
      return;
    }
    found = used_in(die, name, dwarf, seen);
    if (found || !seen.insert(name_of(*target)).second) return;
    for (const Dwarf_Die module : modules_called(dwarf, name_of(*target))) {
      if (!found) found = declared_in(module, name);
      if (!found) found = used_in(module, name, dwarf, seen);
    }
  });
  return found;
}

Category category_of(Dwarf_Die base) {
  const std::size_t size = values::number_in(base, DW_AT_byte_size).value_or(0);
  const bool fits = size > 0 && size <= 8;
  switch (values::number_in(base, DW_AT_encoding).value_or(0)) {
    case DW_ATE_signed:
      return fits ? Category::integer : Category::other;
    case DW_ATE_boolean:
      return fits ? Category::logical : Category::other;
    case DW_ATE_float:
      return size == 4 || size == 8 ? Category::real : Category::other;
    case DW_ATE_complex_float:
      return size == 8 || size == 16 ? Category::complex : Category::other;
    case DW_ATE_unsigned_char:
      return Category::character;
    default:
      return Category::other;
  }
}

}  // namespace

std::optional<Scope> Scope::at(const MachineFrame& frame, std::size_t inline_level,
                               Temporaries& memory) {
  DebugInfo* info = frame.module ? frame.module->debug_info() : nullptr;
  const Address pc = info != nullptr ? frame.module->in_file(frame.registers.code_address()) : 0;
  Unit* unit = info != nullptr ? info->unit_at(pc) : nullptr;
  std::vector<Dwarf_Die> functions =
      unit != nullptr ? unit->scopes_at(pc) : std::vector<Dwarf_Die>();
  if (inline_level >= functions.size()) return std::nullopt;
  Dwarf_Die top;
  Dwarf_Die origin = origin_of(functions[functions.size() - 1 - inline_level]);
  const int language = dwarf_srclang(dwarf_diecu(&origin, &top, nullptr, nullptr));
  constexpr int fortran_18 = 0x2d;
  if (!std::set<int>{DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95, DW_LANG_Fortran03,
                     DW_LANG_Fortran08, fortran_18}
           .contains(language))
    return std::nullopt;
  Scope scope;
  scope.frame_ = frame;
  scope.memory_ = &memory;
  scope.function_ = functions.front();
  for (std::optional block = functions[functions.size() - 1 - inline_level]; block;) {
    scope.blocks_.insert(scope.blocks_.begin(), *block);
    block.reset();
    each_child(scope.blocks_.front(), [&](Dwarf_Die die) {
      if (tag_in(die) == DW_TAG_lexical_block && dwarf_haspc(&die, pc) == 1) block = die;
    });
  }
  return scope;
}

std::optional<Dwarf_Die> Scope::find_local(std::string_view name) const {
  for (const Dwarf_Die block : blocks_) {
    if (const std::optional<Dwarf_Die> found = declared_in(block, name)) return found;
  }
  return std::nullopt;
}

std::optional<Dwarf_Die> Scope::find(const std::string& name) const {
  Dwarf* dwarf = frame_.module->debug_info()->dwarf();
  std::optional<Dwarf_Die> found;
  if (const std::size_t mark = name.find("::"); mark != std::string::npos) {
    for (const Dwarf_Die module : modules_called(dwarf, name.substr(0, mark))) {
      if (!found) found = declared_in(module, name.substr(mark + 2));
    }
    return found;
  }
  std::set<std::string_view> seen;
  found = find_local(name);
  for (const Dwarf_Die block : blocks_) {
    if (!found) found = used_in(block, name, dwarf, seen);
  }
  for (const Dwarf_Die outer :
       found ? std::vector<Dwarf_Die>() : scopes_around(origin_of(blocks_.back()))) {
    if (!found) found = declared_in(outer, name);
    if (!found) found = used_in(outer, name, dwarf, seen);
  }
  return found;
}

bool Scope::has_variable(const std::string& name) const {
  return is_data(find(name).value_or(Dwarf_Die{}));
}

bool Scope::has_procedure(const std::string& name) const {
  const std::optional<Dwarf_Die> found = find(name);
  return found ? tag_in(*found) == DW_TAG_subprogram
               : frame_.module->exported(name + "_").has_value();
}

std::vector<std::string> Scope::locals() const {
  std::vector<std::string> names;
  const auto add = [&](Dwarf_Die die) {
    std::string_view name = name_of(die);
    if (name.starts_with("__result_")) name.remove_prefix(9);
    // The compiler's own names are none that Fortran allows.
    const bool is_own = !name.empty() && name.front() != '_' && !contains(name, ".");
    if (is_data(die) && is_own && std::ranges::count(names, name) == 0) names.emplace_back(name);
  };
  for (const bool arguments : {true, false}) {
    for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
      each_child(*block, [&](Dwarf_Die die) {
        if ((tag_in(die) == DW_TAG_formal_parameter) == arguments) add(die);
        if (tag_in(die) == DW_TAG_common_block && !arguments) each_child(die, add);
      });
    }
  }
  return names;
}

// The frame of the procedure that declares it, where that contains this one or began its region.
std::optional<Scope> Scope::host_that_has(Dwarf_Die variable) const {
  const std::vector<Dwarf_Die> outer = scopes_around(variable);
  const auto owner = std::ranges::find_if(outer, [](Dwarf_Die die) {
    return tag_in(die) == DW_TAG_subprogram || tag_in(die) == DW_TAG_inlined_subroutine;
  });
  if (owner == outer.end() || origin_of(*owner).addr == origin_of(blocks_.back()).addr)
    return std::nullopt;
  for (const MachineFrame& frame : callers ? callers() : std::vector{frame_}) {
    for (std::size_t level = 0; frame.module == frame_.module; ++level) {
      std::optional<Scope> host = at(frame, level, *memory_);
      if (!host) break;
      if (origin_of(host->blocks_.back()).addr == origin_of(*owner).addr) return host;
    }
  }
  fail(fmt::format("{} belongs to {}, which is not on this stack", name_of(variable),
                   name_of(*owner)));
}

std::optional<std::int64_t> Scope::property(Dwarf_Die owner, unsigned name, Address object) const {
  Dwarf_Attribute attribute;
  Dwarf_Sword constant = 0;
  if (dwarf_attr(&owner, name, &attribute) == nullptr) return std::nullopt;
  const bool is_signed =
      attribute.form == DW_FORM_sdata || attribute.form == DW_FORM_implicit_const;
  if (is_signed && dwarf_formsdata(&attribute, &constant) == 0) return constant;
  if (std::optional<Dwarf_Die> variable = die_in(owner, name)) {
    if (const std::optional<Scope> host = host_that_has(*variable))
      return host->property(owner, name, object);
    // An optimised copy of the procedure has a variable of its own for it.
    for (const Dwarf_Die block : blocks_) {
      each_child(block, [&](Dwarf_Die die) {
        if (origin_of(die).addr == variable->addr) variable = die;
      });
    }
    const Datum bound = locate_variable(*variable, {});
    if (!bound.lack.empty() || bound.category != Category::integer) return std::nullopt;
    return read_elements(*memory_, bound).front().whole;
  }
  if (attribute.form != DW_FORM_sec_offset && attribute.form != DW_FORM_loclistx) {
    if (const auto number = values::number_in(owner, name))
      return static_cast<std::int64_t>(*number);
  }
  const std::optional<Address> result =
      compute_property(owner, name, object, function_, frame_, *memory_);
  if (!result) return std::nullopt;
  return static_cast<std::int64_t>(name == DW_AT_string_length ? memory_->read<Address>(*result)
                                                               : *result);
}

Datum Scope::array_at(Dwarf_Die type, Address address, int depth) const {
  if (has(type, DW_AT_rank)) return {.lack = "of assumed rank, which only `gdb print` shows"};
  std::string lack;
  if (address != 0 && property(type, DW_AT_allocated, address) == 0) lack = "not allocated";
  if (address != 0 && property(type, DW_AT_associated, address) == 0) lack = "not associated";
  const bool is_there = address != 0 && lack.empty();
  const bool has_descriptor = is_there && has(type, DW_AT_data_location);
  const Address data =
      has_descriptor ? property(type, DW_AT_data_location, address).value_or(0) : address;
  Datum array = object_at(type_in(type), 0, depth + 1);
  array.address = data;
  if (!lack.empty()) array.lack = lack;
  std::optional<std::int64_t> next_stride = static_cast<std::int64_t>(array.size);
  each_child(type, [&](Dwarf_Die range) {
    Axis& axis = array.axes.emplace_back();
    if (!is_there) return;
    const auto lower =
        has(range, DW_AT_lower_bound) ? property(range, DW_AT_lower_bound, address) : 1;
    const auto upper = property(range, DW_AT_upper_bound, address);
    const auto stride =
        has(range, DW_AT_byte_stride) ? property(range, DW_AT_byte_stride, address) : next_stride;
    if (!lower || !stride) array.lack = "of a shape that is optimized out";
    axis = {lower.value_or(1), 0, stride.value_or(0), !upper};
    if (upper && *upper >= axis.lower)
      axis.extent = static_cast<std::int64_t>(static_cast<Address>(*upper) -
                                              static_cast<Address>(axis.lower) + 1);
    std::int64_t bytes = 0;
    const bool overflows =
        axis.extent < 0 || __builtin_mul_overflow(axis.stride, axis.extent, &bytes);
    if (overflows) array.lack = "not set up yet, or corrupt";
    next_stride = upper ? std::optional(bytes) : std::nullopt;
  });
  return array;
}

// With no address, only the type is worked out.
Datum Scope::object_at(Dwarf_Die type, Address address, int depth) const {
  Datum datum{.address = address, .record = type, .is_variable = true};
  if (type.addr == nullptr || depth > deepest_type) return datum;
  datum.size = values::number_in(type, DW_AT_byte_size).value_or(0);
  switch (tag_in(type)) {
    case DW_TAG_base_type:
      datum.category = category_of(type);
      return datum;
    case DW_TAG_string_type: {
      const auto length = has(type, DW_AT_string_length)
                              ? property(type, DW_AT_string_length, address)
                              : datum.size;
      datum.category = Category::character;
      datum.size = static_cast<std::size_t>(std::max<std::int64_t>(length.value_or(0), 0));
      if (!length) datum.lack = "of a length that is optimized out";
      return datum;
    }
    case DW_TAG_array_type:
      return array_at(type, address, depth);
    case DW_TAG_structure_type:
      datum.category = Category::derived;
      // A polymorphic variable is a pointer to its data, and one to its type.
      return name_of(type).starts_with("__class_") ? component(datum, "_data").value_or(datum)
                                                   : datum;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type: {
      // type(c_ptr), or a procedure.
      if (tag_in(type_in(type)) == 0 || tag_in(type_in(type)) == DW_TAG_subroutine_type) {
        datum.category = Category::integer;
        return datum;
      }
      const Address target = address != 0 ? memory_->read<Address>(address) : 0;
      datum = object_at(type_in(type), target, depth + 1);
      datum.is_pointer = tag_in(type) == DW_TAG_pointer_type && datum.axes.empty();
      if (target == 0 && address != 0) datum.lack = "not associated";
      return datum;
    }
    default:
      return datum;
  }
}

std::vector<std::string> component_names(const Datum& record) {
  std::vector<std::string> names;
  each_child(record.record, [&](Dwarf_Die die) {
    if (tag_in(die) == DW_TAG_member && !name_of(die).starts_with('_'))
      names.emplace_back(name_of(die));
  });
  return names;
}

std::optional<Datum> Scope::component(const Datum& record, std::string_view name) const {
  std::optional<Datum> found;
  each_child(record.record, [&](Dwarf_Die die) {
    // An extended type has its parent as a component of the parent's name.
    const bool is_parent = name_of(die) == name_of(type_in(die)) && name_of(die) != name;
    if (found || tag_in(die) != DW_TAG_member || (name_of(die) != name && !is_parent)) return;
    const Address offset = values::number_in(die, DW_AT_data_member_location).value_or(0);
    found = object_at(type_in(die), record.address != 0 ? record.address + offset : 0, 1);
    if (!record.axes.empty()) {
      if (!found->axes.empty() || found->is_pointer)
        fail(fmt::format("{} is an array or a pointer, so it needs one element on its left", name));
      found->axes = record.axes;
    }
    if (is_parent) found = component(*found, name);
  });
  return found;
}

// `name` is how gdb may be asked for it, or empty.
Datum Scope::locate_variable(Dwarf_Die variable, const std::string& name) const {
  const Dwarf_Die type = type_in(variable);
  Module& module = *frame_.module;
  Dwarf_Word size = sizeof(Address);
  if (Dwarf_Die sized = type; type.addr != nullptr && !has(type, DW_AT_data_location))
    dwarf_aggregate_size(&sized, &size);
  std::optional<VariableLocation> location = locate(variable, size, function_, frame_, *memory_);
  if (const std::optional<Address> slot = import_slot_of(variable, module))
    location = VariableLocation{memory_->read<Address>(*slot)};
  Dwarf_Attribute attribute;
  const char* symbol =
      dwarf_formstring(dwarf_attr_integrate(&variable, DW_AT_linkage_name, &attribute));
  if (const auto address =
          !location && symbol != nullptr ? module.file()->any_symbol(symbol) : std::nullopt)
    location = VariableLocation{module.loaded(*address)};
  Datum datum = object_at(type, 0, 0);
  if (!location && gdb != nullptr && !name.empty() && has(variable, DW_AT_location)) {
    try {
      // In a vector register, or known only from what the caller passed.
      if (datum.axes.empty() && !datum.is_pointer && datum.category <= Category::real) {
        const std::string text = gdb->ask(name, false).text;
        char* end = nullptr;
        const Scalar value{parse_integer(text).value_or(0), std::strtod(text.c_str(), &end)};
        if (end != text.c_str()) return temporary_like(*memory_, datum, {value}, datum.category);
      } else if (tag_in(type) == DW_TAG_array_type && !has(type, DW_AT_data_location)) {
        if (const auto address = parse_integer(gdb->ask(fmt::format("loc({})", name), false).text))
          location = VariableLocation{static_cast<Address>(*address)};
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
    }
  }
  const bool is_known =
      location && (location->address || std::ranges::count(location->is_known, true) > 0);
  if (!is_known || location->address == 0U) {
    const bool is_argument = dwarf_tag(&variable) == DW_TAG_formal_parameter;
    datum.lack = !is_known ? optimised_out : is_argument ? "not present" : "not set up yet";
    return datum;
  }
  return object_at(
      type,
      location->address ? *location->address : memory_->add(location->bytes, location->is_known),
      0);
}

Datum Scope::variable(const std::string& name) const {
  const std::optional<Dwarf_Die> found = find(name);
  if (!found || !is_data(*found)) fail(fmt::format("No symbol \"{}\" in current context.", name));
  const bool is_local = find_local(name).has_value();
  if (const std::optional<Scope> host = is_local ? std::nullopt : host_that_has(*found))
    return host->variable(name);
  Datum datum = locate_variable(*found, name);
  datum.is_variable = tag_in(*found) != DW_TAG_constant;
  // A parallel region's description of a shared array has bounds that hold in its parent's frame.
  const bool is_shared_array = is_local && !datum.axes.empty() &&
                               tag_in(type_in(*found)) == DW_TAG_pointer_type &&
                               contains(name_of(function_), "._omp_fn.");
  for (const Dwarf_Die outer :
       is_shared_array ? scopes_around(origin_of(function_)) : std::vector<Dwarf_Die>()) {
    const std::optional<Dwarf_Die> original = declared_in(outer, name);
    const std::optional<Scope> host = original ? host_that_has(*original) : std::nullopt;
    if (Datum shared = host ? host->variable(name) : Datum();
        shared.address == datum.address && host)
      return shared;
  }
  return datum;
}

}  // namespace sonde::expr::fortran
