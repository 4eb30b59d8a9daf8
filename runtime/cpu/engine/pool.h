// Host threads that help with launches.
#pragma once

#include <functional>

namespace sonde_cpu::pool {

// Runs `job` on a thread that has nothing else to do, starting one if need be. Returns false if the
// system has no thread to give.
bool run(const void* owner, std::function<void()> job);
// The same on the thread that has this number, after its earlier jobs.
bool run_on(std::size_t helper, std::function<void()> job);

// Drops the owner's jobs that have not begun, and returns how many.
int withdraw(const void* owner);

void reset_after_fork();

}  // namespace sonde_cpu::pool
