// Under a sanitizer: the Python line that allocated each block, and the one that freed it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/agent/protocol.h"

namespace sonde::agent::python {

using InstallHooks = int(void (*allocated)(const void*, std::size_t), void (*freed)(const void*));

void record_allocations(InstallHooks* install);
// `block` is where it starts. What is unknown is left as it is.
void find_allocation(std::uint64_t block, RuntimeError::PythonLine& allocated,
                     RuntimeError::PythonLine& freed);

}  // namespace sonde::agent::python
