// The stop for a report of a sanitizer or of Fortran's library.
#pragma once

#include "inferior/inferior.h"
#include "inferior/stop_info.h"

namespace sonde {

// `report` is the address of an agent::RuntimeError.
StopInfo examine_runtime_error(Inferior& inferior, ThreadId thread, Address report);

}  // namespace sonde
