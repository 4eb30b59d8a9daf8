#pragma once

#include "debug_abi.h"
#include "engine/context.h"

namespace sonde_cpu {

// False only if the site has a condition, and it is surely false for the running kernel thread.
bool may_hold(const abi::Site& site, const Registers& registers, const void* vector_image);

}  // namespace sonde_cpu
