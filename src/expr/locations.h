// Where DWARF says that a variable is.
#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string>
#include <vector>

#include "target/unwinder.h"

namespace sonde::expr {

// Either an address, or the value itself, gathered from registers and constants.
struct VariableLocation {
  std::optional<Address> address;
  std::string bytes;
  std::vector<bool> is_known;  // for each byte: the optimiser may have dropped some
};

// `function` is the real function that the frame runs. Nothing for what only gdb can work out, such
// as a thread-local variable, a vector register or an argument's value on entry.
std::optional<VariableLocation> locate(Dwarf_Die variable, std::size_t size, Dwarf_Die function,
                                       const MachineFrame& frame, const Memory& memory);

// An attribute that is computed from an object's address, such as a bound in an array's descriptor.
std::optional<Address> compute_property(Dwarf_Die owner, unsigned name, Address object,
                                        Dwarf_Die function, const MachineFrame& frame,
                                        const Memory& memory);

// Empty for a variable that other modules can't see.
std::string linker_name_of(Dwarf_Die variable);
// For a thread-local variable that the module defines, its place in the module's block.
std::optional<std::uint64_t> thread_local_offset(Dwarf_Die variable);

// Where the dynamic linker has put the address of a global variable, if the module's code looks
// there. It may be that of another module's variable of the same name.
std::optional<Address> import_slot_of(Dwarf_Die variable, Module& module);

}  // namespace sonde::expr
