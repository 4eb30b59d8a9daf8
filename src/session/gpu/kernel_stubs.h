#pragma once

#include "session/native_locations.h"

namespace sonde {

// A GPU compiler leaves a stub of the same name and lines on the host for each kernel, and no code
// for a device function. Whether the host's place is only a by-product of that, and not what the
// location means.
bool stands_for_device_code(const Location& location, Module& module, const NativePlace& place);

}  // namespace sonde
