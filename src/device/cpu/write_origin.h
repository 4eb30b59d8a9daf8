#pragma once

#include "inferior/inferior.h"

namespace sonde {

// What last wrote these bytes, as far as the CPU device has kept track. Throws
// ErrorCode::unsupported if it keeps none.
WriteOrigin find_write_origin(Inferior& inferior, const ThreadRef& thread, AddressRange bytes);

}  // namespace sonde
