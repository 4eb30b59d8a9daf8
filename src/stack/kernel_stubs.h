// A GPU compiler leaves a stub on the host for each kernel, with the kernel's name and lines, and
// no code at all for a device function.
#pragma once

#include "model/model.h"
#include "target/modules.h"

namespace sonde {

// Whether it is such a stub, or what a stub calls on its way to the driver.
bool is_launch_glue(const Module& module, const Scope& scope);
// Whether the host's place is only a by-product of device code, and not what the location means.
bool stands_for_device_code(const Location& location, Module& module, const Site& site);

}  // namespace sonde
