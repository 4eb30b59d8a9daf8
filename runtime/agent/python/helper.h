#pragma once

#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

// Calls a function of helper.py, taking over the tuple of arguments. Null if it fails.
Ref call_helper(const char* function, Object* arguments);

}  // namespace sonde::agent::python
