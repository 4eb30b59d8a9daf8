// What /proc says about a live process.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"

namespace sonde::procfs {

std::vector<ProcessId> every_process();
// A line of its status file, such as "Uid:". Empty if there is none.
std::string status_field(ProcessId process, std::string_view name);
// The main thread first.
std::vector<ThreadId> threads(ProcessId process);
std::string thread_name(ProcessId process, ThreadId thread);
// The id that it has inside its own namespace.
ThreadId inner_id(ThreadId thread);
std::chrono::nanoseconds cpu_time(ProcessId process, ThreadId thread);
// How often the thread has blocked.
std::uint64_t times_asleep(ThreadId thread);
// 0 if the process is gone.
ProcessId parent(ProcessId process);
ProcessId tracer(ProcessId process);
// Ended, but perhaps not yet waited for.
bool has_ended(ProcessId process);
// Whether a set in its status file, such as "SigIgn:", has the signal.
bool has_signal(ProcessId process, std::string_view set, int signal);
// Whether it has a handler for the signal.
bool catches(ProcessId process, int signal);
std::string command_line(ProcessId process);
// The one that it started with, with a zero byte after each entry.
std::string environment(ProcessId process);
std::string working_folder(ProcessId process);
std::string executable(ProcessId process);

struct SystemCall {
  long number = 0;
};

// The call that the thread sleeps in, or was stopped in.
std::optional<SystemCall> system_call(ProcessId process, ThreadId thread);

}  // namespace sonde::procfs
