#pragma once

#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

// Calls a function of helper.py, taking over the tuple of arguments. Null if it fails.
Ref call_helper(const char* function, Object* arguments);
// Runs code with the globals of the running frame. Null if it fails, with the exception set.
Object* run_plainly(Object* code, Object* locals);

}  // namespace sonde::agent::python
