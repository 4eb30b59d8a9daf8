#pragma once

#include <elfutils/libdw.h>

#include "target/debug_info.h"

namespace sonde {

ReturnConvention return_convention_of(Dwarf_Die* function);

}  // namespace sonde
