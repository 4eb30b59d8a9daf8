// `sonde cc -cubin`: builds device code into a module for the driver API.
#pragma once

#include "cc/invocation.h"
#include "cc/toolchain.h"

namespace sonde::cc {

// Compiles the invocation's one source, or links its objects, unless the cache has the result.
// Returns the image that runtime/cpu/module_image.h describes. Throws as `compile` does.
std::string build_module(const Invocation& invocation, Toolchain& tools);

}  // namespace sonde::cc
