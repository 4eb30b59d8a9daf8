#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/gdb/gdb_backend.h"

namespace sonde {

// cuda-gdb and the driver meet in a folder under the program's TMPDIR. This is that TMPDIR as Sonde
// reaches it, or nothing if it is Sonde's own.
std::optional<std::string> other_temporary_folder(ProcessId process);

// As `GdbBackend::attach`, for cuda-gdb. If the GPU's driver turns it away, this ends that gdb and
// returns the reason. Otherwise the result is empty.
std::string attach_cuda_gdb(gdb::GdbBackend& backend, ProcessId process, bool stop_on_crashes);

// The same for rocgdb, which only warns if it can't have the GPU. Returns its lines of warning.
std::vector<std::string> attach_rocgdb(gdb::GdbBackend& backend, ProcessId process,
                                       bool stop_on_crashes);

}  // namespace sonde
