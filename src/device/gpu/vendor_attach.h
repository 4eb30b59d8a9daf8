#pragma once

#include <string>

#include "backend/gdb/gdb_backend.h"

namespace sonde {

// As `GdbBackend::attach`, for a gdb that may be a vendor's. If the GPU's driver turns that gdb
// away, this ends it and returns the reason. Otherwise the result is empty.
std::string attach_or_hear_why(gdb::GdbBackend& backend, ProcessId process, bool stop_on_crashes);

}  // namespace sonde
