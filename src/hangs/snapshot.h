#pragma once

#include "inferior/inferior.h"
#include "target/freeze.h"

namespace sonde {

// Gives a process that has no gdb a `SnapshotBackend`. A thread that is not in `known` gets what
// /proc tells of it.
void take_registers(Inferior& inferior, const RegistersByThread& known);

}  // namespace sonde
