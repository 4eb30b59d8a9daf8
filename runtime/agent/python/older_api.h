// What interpreters before 3.11 lack of the C API, made out of their layouts.
#pragma once

#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

void stand_in_for_missing_functions(void* library);

// Sets the flag by which an interpreter before 3.12 knows to call the thread's tracer or profiler.
void refresh_use_tracing(ThreadState* thread);

}  // namespace sonde::agent::python
