// The interpreter's own objects, as they were before the program could patch them.
#pragma once

#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

// To be called before any of the user's code runs.
void keep_pristine_objects();
// A dictionary to serve as the `__builtins__` of the agent's own Python.
Ref pristine_builtins();
// Borrowed. The program may have taken it out of sys.modules.
Object* pristine_sys();

}  // namespace sonde::agent::python
