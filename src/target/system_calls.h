// The names of system calls, and what one waits for, judged by its number and arguments.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "target/memory.h"
#include "target/registers.h"

namespace sonde {

// Nothing for a call that the kernel's headers lacked when Sonde was built.
std::optional<std::int64_t> system_call_number(std::string_view name);
// Its number, if the name is unknown.
std::string system_call_name(std::int64_t number);

// The calls that move data through the descriptor in their first argument.
bool is_receiving_call(std::int64_t number);
bool is_sending_call(std::int64_t number);
// select, poll and epoll_wait, in all their forms.
bool is_polling_call(std::int64_t number);

// Where a call has its time limit.
struct TimeoutArgument {
  enum class Form { milliseconds, timespec, timeval };
  std::size_t index = 0;
  Form form = Form::timespec;
};
std::optional<TimeoutArgument> timeout_argument(std::int64_t number);
// For a limit that is a moment, the time from now. Nothing if the call can wait for ever.
std::optional<std::chrono::nanoseconds> timeout_of(const Memory& memory,
                                                   const ThreadRegisters& thread);

// Sonde's own descriptor for one of the process's sockets. Empty before Linux 5.6.
Descriptor borrow_descriptor(ProcessId process, int fd);

}  // namespace sonde
