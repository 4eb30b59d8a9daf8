#include "target/system_calls.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <ctime>
#include <map>

namespace sonde {
namespace {

// Older headers have no names for these. The numbers are the same on every processor.
constexpr long pidfd_open_number = 434;
constexpr long pidfd_getfd_number = 438;
constexpr long epoll_pwait2_number = 441;

std::chrono::nanoseconds duration_of(const timespec& time) {
  constexpr std::time_t longest = std::time_t{1} << 32U;
  return std::chrono::seconds(std::min(time.tv_sec, longest)) +
         std::chrono::nanoseconds(time.tv_nsec);
}

// Nothing if the call's limit is a length of time.
std::optional<clockid_t> clock_of_deadline(const ThreadRegisters& thread) {
  const std::uint64_t flags = thread.system_call_argument(1);
  if (thread.system_call == SYS_clock_nanosleep && (flags & TIMER_ABSTIME) != 0)
    return static_cast<clockid_t>(thread.system_call_argument(0));
  if (thread.system_call == SYS_futex && (flags & FUTEX_CMD_MASK & 0xffU) == FUTEX_WAIT_BITSET)
    return (flags & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  return std::nullopt;
}

const std::map<std::string_view, std::int64_t>& numbers_by_name() {
  static const std::map<std::string_view, std::int64_t> numbers = {
#include "system_call_names.inc"
  };
  return numbers;
}

}  // namespace

std::optional<std::int64_t> system_call_number(std::string_view name) {
  const auto found = numbers_by_name().find(name);
  return found != numbers_by_name().end() ? std::optional(found->second) : std::nullopt;
}

std::string system_call_name(std::int64_t number) {
  for (const auto& [name, each] : numbers_by_name()) {
    if (each == number) return std::string(name);
  }
  return std::to_string(number);
}

bool is_receiving_call(std::int64_t number) {
  return number == SYS_read || number == SYS_readv || number == SYS_recvfrom ||
         number == SYS_recvmsg || number == SYS_recvmmsg;
}

bool is_sending_call(std::int64_t number) {
  return number == SYS_write || number == SYS_writev || number == SYS_sendto ||
         number == SYS_sendmsg || number == SYS_sendmmsg || number == SYS_sendfile;
}

bool is_polling_call(std::int64_t number) {
  return number == SYS_select || number == SYS_pselect6 || number == SYS_poll ||
         number == SYS_ppoll || number == SYS_epoll_wait || number == SYS_epoll_pwait ||
         number == epoll_pwait2_number;
}

std::optional<TimeoutArgument> timeout_argument(std::int64_t number) {
  using Form = TimeoutArgument::Form;
  switch (number) {
    case SYS_nanosleep:
      return TimeoutArgument{0};
    case SYS_clock_nanosleep:
    case SYS_ppoll:
    case SYS_rt_sigtimedwait:
      return TimeoutArgument{2};
    case SYS_futex:
    case SYS_semtimedop:
    case epoll_pwait2_number:
      return TimeoutArgument{3};
    case SYS_pselect6:
      return TimeoutArgument{4};
    case SYS_select:
      return TimeoutArgument{4, Form::timeval};
    case SYS_poll:
      return TimeoutArgument{2, Form::milliseconds};
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      return TimeoutArgument{3, Form::milliseconds};
    default:
      return std::nullopt;
  }
}

std::optional<std::chrono::nanoseconds> timeout_of(const Memory& memory,
                                                   const ThreadRegisters& thread) {
  const std::optional<TimeoutArgument> where = timeout_argument(thread.system_call);
  if (!where) return std::nullopt;
  const std::uint64_t argument = thread.system_call_argument(where->index);
  if (where->form == TimeoutArgument::Form::milliseconds) {
    const auto count = static_cast<std::int32_t>(argument);
    return count < 0 ? std::nullopt : std::optional(std::chrono::milliseconds(count));
  }
  // A timeval has the same layout.
  std::optional<timespec> time = argument != 0 ? memory.try_read<timespec>(argument) : std::nullopt;
  if (!time) return std::nullopt;
  if (where->form == TimeoutArgument::Form::timeval) time->tv_nsec *= 1000;
  timespec now{};
  if (const auto clock = clock_of_deadline(thread)) clock_gettime(*clock, &now);
  return duration_of(*time) - duration_of(now);
}

Descriptor borrow_descriptor(ProcessId process, int fd) {
  const Descriptor handle(static_cast<int>(syscall(pidfd_open_number, process, 0)));
  return Descriptor(static_cast<int>(syscall(pidfd_getfd_number, handle.get(), fd, 0)));
}

}  // namespace sonde
