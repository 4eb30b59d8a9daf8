#include "target/arch/return_convention.h"

#include <dwarf.h>

#include <cstdlib>
#include <memory>
#include <optional>

namespace sonde {
namespace {

using Where = ReturnConvention::Where;

std::optional<Dwarf_Die> type_of(Dwarf_Die* die) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  if (dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type) == nullptr) {
    return std::nullopt;
  }
  return type;
}

// Through typedefs and qualifiers. Nothing for void.
std::optional<Dwarf_Die> underlying_type_of(Dwarf_Die* die) {
  std::optional<Dwarf_Die> type = type_of(die);
  if (!type || dwarf_peel_type(&*type, &*type) != 0) return std::nullopt;
  return type;
}

Dwarf_Word number(Dwarf_Die* die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value);
  return value;
}

std::string name_of(Dwarf_Die* die) {
  const char* name = dwarf_diename(die);
  return name != nullptr ? name : "";
}

bool is_reference(Dwarf_Die* type) {
  return dwarf_tag(type) == DW_TAG_reference_type ||
         dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

std::string qualified_name(Dwarf_Die* type) {
  Dwarf_Die* found = nullptr;
  const int count = dwarf_getscopes_die(type, &found);
  const std::unique_ptr<Dwarf_Die, decltype(&std::free)> scopes(found, &std::free);
  std::string name = name_of(type);
  for (int i = 1; i + 1 < count; ++i) {
    const std::string scope = name_of(found + i);
    if (dwarf_tag(found + i) == DW_TAG_subprogram) break;
    name.insert(0, (scope.empty() ? "(anonymous namespace)" : scope) + "::");
  }
  return name;
}

std::string spelling(std::optional<Dwarf_Die> type) {
  if (!type) return "void";
  switch (dwarf_tag(&*type)) {
    case DW_TAG_pointer_type:
      return spelling(type_of(&*type)) + " *";
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
      return spelling(type_of(&*type));
    case DW_TAG_subroutine_type:
    case DW_TAG_array_type:
      return "void";
    default:
      return qualified_name(&*type);
  }
}

// Whether this member makes its class travel in memory: a destructor, copy or move constructor
// that the programmer wrote, or anything virtual.
bool makes_nontrivial(Dwarf_Die* owner, Dwarf_Die* member) {
  if (number(member, DW_AT_virtuality) != 0) return true;
  if (dwarf_tag(member) != DW_TAG_subprogram || dwarf_hasattr(member, DW_AT_artificial) != 0 ||
      number(member, DW_AT_defaulted) == DW_DEFAULTED_in_class) {
    return false;
  }
  const std::string name = name_of(member);
  if (name.starts_with('~')) return true;
  const std::string owner_name = name_of(owner);
  if (name != owner_name.substr(0, owner_name.find('<'))) return false;
  Dwarf_Die parameter;  // the first is `this`
  if (dwarf_child(member, &parameter) != 0 || dwarf_siblingof(&parameter, &parameter) != 0) {
    return false;
  }
  std::optional<Dwarf_Die> reference = underlying_type_of(&parameter);
  if (!reference || !is_reference(&*reference)) return false;
  const std::optional<Dwarf_Die> referred = underlying_type_of(&*reference);
  return referred && referred->addr == owner->addr;
}

// Marks the eight-byte parts that hold anything but floating point.
Where classify(Dwarf_Die type, Dwarf_Word offset, std::array<bool, 2>& in_vector_register) {
  Dwarf_Word size = 0;
  if (dwarf_aggregate_size(&type, &size) != 0) return Where::unknown;
  if (offset + size > 16) return Where::memory;
  const int tag = dwarf_tag(&type);
  if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type) {
    // Clang says how a class travels, and GCC which members are `= default`.
    const Dwarf_Word passing = number(&type, DW_AT_calling_convention);
    if (passing == DW_CC_pass_by_reference) return Where::memory;
    Dwarf_Die member;
    for (int end = dwarf_child(&type, &member); end == 0; end = dwarf_siblingof(&member, &member)) {
      if (passing != DW_CC_pass_by_value && makes_nontrivial(&type, &member)) return Where::memory;
      const bool is_data =
          dwarf_tag(&member) == DW_TAG_inheritance ||
          (dwarf_tag(&member) == DW_TAG_member && dwarf_hasattr(&member, DW_AT_declaration) == 0);
      const std::optional<Dwarf_Die> inner = is_data ? underlying_type_of(&member) : std::nullopt;
      if (!inner) continue;
      const Dwarf_Word at = offset + number(&member, DW_AT_data_member_location) +
                            number(&member, DW_AT_data_bit_offset) / 64 * 8;
      const Where where = classify(*inner, at, in_vector_register);
      if (where != Where::registers) return where;
    }
    return Where::registers;
  }
  if (tag == DW_TAG_array_type) {
    std::optional<Dwarf_Die> element = underlying_type_of(&type);
    Dwarf_Word stride = 0;
    if (dwarf_hasattr(&type, DW_AT_GNU_vector) != 0 || !element ||
        dwarf_aggregate_size(&*element, &stride) != 0 || stride == 0) {
      return Where::unknown;
    }
    Where where = Where::registers;
    for (Dwarf_Word at = 0; at < size && where == Where::registers; at += stride) {
      where = classify(*element, offset + at, in_vector_register);
    }
    return where;
  }
  const Dwarf_Word encoding = tag == DW_TAG_base_type ? number(&type, DW_AT_encoding) : 0;
  if (encoding == DW_ATE_float) return size <= 8 ? Where::registers : Where::unknown;
  if (encoding == DW_ATE_complex_float) return Where::registers;
  for (Dwarf_Word at = offset; at < offset + size; ++at) in_vector_register[at / 8] = false;
  return Where::registers;
}

}  // namespace

ReturnConvention return_convention_of(Dwarf_Die* function) {
  std::optional<Dwarf_Die> type = underlying_type_of(function);
  if (!type) return {.where = Where::nothing};
  if (is_reference(&*type)) return {.where = Where::memory, .type = spelling(type_of(&*type))};
  ReturnConvention convention{.type = spelling(type_of(function)),
                              .in_vector_register = {true, true}};
  Dwarf_Word size = 0;
  dwarf_aggregate_size(&*type, &size);
  convention.size = size;
  convention.where = classify(*type, 0, convention.in_vector_register);
  // The compiler describes a class with a key function, or an extern template, in one unit only.
  // Either kind is returned in memory.
  if (dwarf_hasattr(&*type, DW_AT_declaration) != 0 && dwarf_tag(&*type) == DW_TAG_class_type &&
      convention.type.starts_with("std::")) {
    convention.where = Where::memory;
  }
  return convention;
}

}  // namespace sonde
