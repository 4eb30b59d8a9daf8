#pragma once

#include "target/modules.h"

namespace sonde {

// Whether the address is in a function that only kernel threads of the CPU device run. Host and
// device code look alike there, so this goes by the qualifiers in the source.
bool is_kernel_code(Module& module, Address address);

}  // namespace sonde
