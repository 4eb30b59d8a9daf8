#pragma once

#include <elfutils/libdw.h>

namespace sonde::expr {

// Whether an enumeration is declared as `enum E : T`. DWARF doesn't say, so the source is read.
// False if that is missing, or a macro has made the declaration.
bool has_fixed_type(Dwarf_Die enumeration);

}  // namespace sonde::expr
