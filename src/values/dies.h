// Small conveniences over libdw.
#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string_view>

namespace sonde::values {

template <class Visit>
void each_child(Dwarf_Die parent, const Visit& visit) {
  if (parent.addr == nullptr) return;
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    visit(child);
  }
}

inline std::string_view name_of(Dwarf_Die die) {
  const char* name = die.addr != nullptr ? dwarf_diename(&die) : nullptr;
  return name != nullptr ? name : "";
}

inline std::optional<Dwarf_Word> number_in(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value) != 0) return {};
  return value;
}

inline std::optional<Dwarf_Die> die_in(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  if (dwarf_formref_die(dwarf_attr(&die, name, &attribute), &die) == nullptr) return {};
  return die;
}

}  // namespace sonde::values
