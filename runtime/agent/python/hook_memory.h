// The agent adds its audit hook before Python has chosen an allocator. Under `-X dev` or
// PYTHONMALLOC, Python would free the hook's record with another, and crash as it ends.
#pragma once

#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

// Call it just before the hook is added.
void note_hooks_allocator(void* library);
// Call it when Python is about to clear its hooks.
void free_hook_as_allocated(void* library, AuditHook* hook);

}  // namespace sonde::agent::python
