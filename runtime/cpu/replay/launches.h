// Runs a launch so that the debugger can go back in it, and serves the debugger's travels.
#pragma once

#include <memory>

#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {
struct CheckedLaunch;
}

namespace sonde_cpu::replay {

// Records the launch if it can. Returns when the launch has ended for good.
cudaError_t run(const Kernel& kernel, const Config& config, std::unique_ptr<CheckedLaunch> check);

// Whether this host thread is replaying a block. Reports were made the first time.
bool is_replaying();

// For what a kernel thread does outside its own memory, such as a launch.
void note_unrepeatable();

void reset_after_fork();

}  // namespace sonde_cpu::replay
