#include "target/interrupted_calls.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <span>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "target/arch/arch.h"
#include "target/modules.h"
#include "target/system_calls.h"
#include "target/unwinder.h"

namespace sonde {
namespace {

using Nanoseconds = std::chrono::nanoseconds;

// ERESTARTNOHAND: the kernel makes the call again, unless a handler runs.
constexpr std::int64_t restart_unless_handled = -514;
// The continuation lies this far before the end of a page.
using arch::continuation_room;
constexpr Address page_alignment = 4096;
constexpr std::int64_t io_uring_enter_number = 426;
// The kernel never moves more in one call.
constexpr std::uint64_t most_bytes_moved = 0x7ffff000;

// On the thread's stack, while it is in the continuation. Any iovecs follow it.
struct ContinuationFrame {
  arch::CallFrame call;
  std::int64_t deadline = 0;  // in nanoseconds of the steady clock; 0 if there is none
  timespec timeout{};
  msghdr message{};
};

std::optional<ContinuationFrame> continuation_frame(const Memory& memory,
                                                    const Registers& registers) {
  const Address start = registers.pc() - registers.pc() % continuation_room;
  const Address offset = registers.pc() - start;
  if ((start + continuation_room) % page_alignment != 0 ||
      (offset != 0 && offset != arch::system_call_length)) {
    return std::nullopt;
  }
  const std::string code = arch::continuation_code();
  std::string found(code.size(), '\0');
  memory.read_some(start, found.data(), found.size());
  return found == code ? memory.try_read<ContinuationFrame>(registers.sp()) : std::nullopt;
}

std::string descriptor_path(ProcessId process, const ThreadRegisters& thread) {
  return fmt::format("/proc/{}/fd/{}", process, static_cast<int>(thread.system_call_argument(0)));
}

struct stat descriptor_status(ProcessId process, const ThreadRegisters& thread) {
  struct stat status {};
  stat(descriptor_path(process, thread).c_str(), &status);
  return status;
}

// /dev/zero and /dev/urandom give all that is asked for, unless a signal is pending.
bool is_memory_device(const struct stat& status) {
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == 1;
}

bool is_blocking(ProcessId process, const ThreadRegisters& thread) {
  const std::string info = read_file(fmt::format("/proc/{}/fdinfo/{}", process,
                                                 static_cast<int>(thread.system_call_argument(0))))
                               .value_or("");
  const std::size_t flags = info.find("flags:");
  return flags != std::string::npos &&
         (std::strtol(&info[flags + sizeof "flags:"], nullptr, 8) & O_NONBLOCK) == 0;
}

template <class Value>
std::optional<Value> socket_option(ProcessId process, const ThreadRegisters& thread, int option) {
  const Descriptor socket =
      borrow_descriptor(process, static_cast<int>(thread.system_call_argument(0)));
  Value value{};
  socklen_t size = sizeof value;
  if (getsockopt(socket.get(), SOL_SOCKET, option, &value, &size) != 0) return std::nullopt;
  return value;
}

bool is_stream_socket(ProcessId process, const ThreadRegisters& thread) {
  if (const auto type = socket_option<int>(process, thread, SO_TYPE)) return *type == SOCK_STREAM;
  std::array<char, 32> protocol{};
  getxattr(descriptor_path(process, thread).c_str(), "system.sockprotoname", protocol.data(),
           protocol.size() - 1);
  return starts_with_one_of(protocol.data(), {"TCP", "UNIX"});
}

std::uint64_t message_flags(const ThreadRegisters& thread) {
  const std::int64_t number = thread.system_call;
  if (number == SYS_sendto || number == SYS_recvfrom) return thread.system_call_argument(3);
  return number == SYS_sendmsg || number == SYS_recvmsg ? thread.system_call_argument(2) : 0;
}

// Whether the call returns before its last byte only for a signal, an error or the end.
bool moves_everything(ProcessId process, const ThreadRegisters& thread) {
  const std::int64_t number = thread.system_call;
  if (number == SYS_getrandom) return true;
  if (number == SYS_read) return is_memory_device(descriptor_status(process, thread));
  const std::uint64_t flags = message_flags(thread);
  if ((flags & MSG_DONTWAIT) != 0) return false;
  if (is_receiving_call(number))
    return (flags & MSG_WAITALL) != 0 && is_blocking(process, thread) &&
           is_stream_socket(process, thread);
  if (!is_sending_call(number) || number == SYS_sendmmsg) return false;
  const mode_t mode = descriptor_status(process, thread).st_mode;
  // Into a pipe, sendfile moves what fits.
  const bool waits_for_room =
      number == SYS_sendfile ? !S_ISFIFO(mode) : S_ISFIFO(mode) || S_ISSOCK(mode) || S_ISCHR(mode);
  return waits_for_room && is_blocking(process, thread);
}

bool is_socket_call(std::int64_t number) {
  return is_receiving_call(number) || is_sending_call(number) || number == SYS_accept ||
         number == SYS_accept4 || number == SYS_connect;
}

// Those that fail with EINTR at a stop. For a socket, that needs a time limit.
bool is_never_restarted(std::int64_t number) {
  const bool is_epoll = is_polling_call(number) && number != SYS_select && number != SYS_pselect6 &&
                        number != SYS_poll && number != SYS_ppoll;
  return is_epoll || is_socket_call(number) || number == SYS_rt_sigtimedwait ||
         number == SYS_semop || number == SYS_semtimedop || number == SYS_io_getevents ||
         number == io_uring_enter_number;
}

std::optional<Nanoseconds> socket_timeout(ProcessId process, const ThreadRegisters& thread) {
  const bool sends = is_sending_call(thread.system_call) || thread.system_call == SYS_connect;
  const auto limit = socket_option<timeval>(process, thread, sends ? SO_SNDTIMEO : SO_RCVTIMEO);
  if (!limit || (limit->tv_sec == 0 && limit->tv_usec == 0)) return std::nullopt;
  return std::chrono::seconds(std::min<long>(limit->tv_sec, INT_MAX)) +
         std::chrono::microseconds(limit->tv_usec);
}

std::vector<iovec> remaining_parts(const Memory& memory, Address address, std::size_t count,
                                   std::uint64_t done) {
  std::vector<iovec> parts(std::min<std::size_t>(count, IOV_MAX));
  parts.resize(memory.read_some(address, parts.data(), parts.size() * sizeof(iovec)) /
               sizeof(iovec));
  for (iovec& part : parts) {
    const std::uint64_t taken = std::min<std::uint64_t>(done, part.iov_len);
    part = {static_cast<char*>(part.iov_base) + taken, part.iov_len - taken};
    done -= taken;
  }
  std::erase_if(parts, [](const iovec& part) { return part.iov_len == 0; });
  return parts;
}

void set_argument(ThreadRegisters& thread, std::size_t index, std::uint64_t value) {
  thread.general.set(arch::system_call_registers.at(index), value);
}

ThreadRegisters with_result(ThreadRegisters thread, std::int64_t result) {
  thread.general.set(arch::result_register, static_cast<std::uint64_t>(result));
  return thread;
}

Nanoseconds steady_now() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

}  // namespace

bool is_fragile_call(ProcessId process, const ThreadRegisters& thread) {
  const std::int64_t number = thread.system_call;
  if (number != SYS_read && number != SYS_readv)
    return number == SYS_getrandom || is_never_restarted(number);
  const struct stat status = descriptor_status(process, thread);
  return S_ISSOCK(status.st_mode) || is_memory_device(status);
}

Registers without_continuation(const Memory& memory, const Registers& registers) {
  const std::optional<ContinuationFrame> frame = continuation_frame(memory, registers);
  if (!frame) return registers;
  Registers own = registers;
  for (std::size_t i = 0; i < frame->call.arguments.size(); ++i)
    own.set(arch::system_call_registers.at(i), frame->call.arguments.at(i));
  arch::place_after_system_call(own, frame->call.pc);
  own.set(arch::sp_register, frame->call.sp);
  return own;
}

struct InterruptedCalls::Call {
  ThreadRegisters thread;  // at first, the call as the program made it
  ContinuationFrame frame;
  std::vector<iovec> parts;

  // Of the frame. It depends on the number of parts.
  [[nodiscard]] Address address() const {
    const Address size = sizeof frame + parts.size() * sizeof(iovec);
    return (frame.call.sp - arch::red_zone - size) & ~(arch::stack_alignment - 1);
  }
};

std::optional<ThreadRegisters> InterruptedCalls::finish(const ThreadRegisters& halted) {
  const std::int64_t result = -halted.system_call_error();
  if (!arch::is_leaving_system_call(halted) || (result <= 0 && result != -EINTR) ||
      !is_fragile_call(process_, halted)) {
    return std::nullopt;
  }
  if (!memory_) memory_.emplace(process_);
  Call call{.thread = halted};
  if (const auto frame = continuation_frame(*memory_, halted.general)) {
    call.frame = *frame;
    call.thread.general = without_continuation(*memory_, halted.general);
  } else {
    call.frame.call = {.pc = halted.general.pc(), .sp = halted.general.sp()};
    for (std::size_t i = 0; i < call.frame.call.arguments.size(); ++i)
      call.frame.call.arguments.at(i) = halted.system_call_argument(i);
  }
  if (result < 0 && call.frame.call.done == 0) return finish_wait(call);
  call.frame.call.done += std::max<std::int64_t>(result, 0);
  return moves_everything(process_, call.thread) ? finish_transfer(call) : std::nullopt;
}

std::optional<ThreadRegisters> InterruptedCalls::finish_transfer(Call& call) {
  ThreadRegisters& thread = call.thread;
  const std::int64_t number = thread.system_call;
  std::uint64_t& done = call.frame.call.done;
  if (done >= most_bytes_moved) return std::nullopt;
  // A peek takes nothing, so it starts again.
  const std::uint64_t reached = done;
  if ((message_flags(thread) & MSG_PEEK) != 0) done = 0;
  if (number == SYS_writev) {
    call.parts = remaining_parts(*memory_, thread.system_call_argument(1),
                                 thread.system_call_argument(2), done);
    if (call.parts.empty()) return std::nullopt;
    set_argument(thread, 1, call.address() + sizeof call.frame);
    set_argument(thread, 2, call.parts.size());
  } else if (number == SYS_sendmsg || number == SYS_recvmsg) {
    const msghdr whole =
        memory_->try_read<msghdr>(thread.system_call_argument(1)).value_or(msghdr{});
    // Descriptors that have come end a MSG_WAITALL.
    if (number == SYS_recvmsg && whole.msg_controllen != 0) return std::nullopt;
    call.parts =
        remaining_parts(*memory_, reinterpret_cast<Address>(whole.msg_iov), whole.msg_iovlen, done);
    if (call.parts.empty()) return std::nullopt;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    call.frame.message = {.msg_iov = reinterpret_cast<iovec*>(call.address() + sizeof call.frame),
                          .msg_iovlen = call.parts.size()};
    set_argument(thread, 1, call.address() + offsetof(ContinuationFrame, message));
  } else {
    const std::size_t length = number == SYS_getrandom ? 1 : number == SYS_sendfile ? 3 : 2;
    const std::uint64_t size = std::min(thread.system_call_argument(length), most_bytes_moved);
    if (reached >= size) return std::nullopt;
    set_argument(thread, length, size - done);
    // sendfile has moved its own offset.
    if (number != SYS_sendfile)
      set_argument(thread, length - 1, thread.system_call_argument(length - 1) + done);
  }
  return enter_continuation(call);
}

// The kernel doesn't tell how long the call has waited, so its limit counts from the first halt.
std::optional<ThreadRegisters> InterruptedCalls::finish_wait(Call& call) {
  ThreadRegisters& thread = call.thread;
  const bool is_socket = is_socket_call(thread.system_call);
  if (call.frame.deadline == 0) {
    const std::optional<Nanoseconds> limit =
        is_socket ? socket_timeout(process_, thread) : timeout_of(*memory_, thread);
    if (!limit) return with_result(thread, restart_unless_handled);
    if (is_retried_by_python(thread.general)) return std::nullopt;
    call.frame.deadline = (steady_now() + *limit).count();
  }
  const Nanoseconds left = std::max(Nanoseconds(call.frame.deadline) - steady_now(), Nanoseconds{});
  if (is_socket && left == Nanoseconds{})
    return with_result(thread, thread.system_call == SYS_connect ? -EINPROGRESS : -EAGAIN);
  if (const std::optional<TimeoutArgument> where = timeout_argument(thread.system_call)) {
    call.frame.timeout = {left.count() / std::nano::den, left.count() % std::nano::den};
    set_argument(thread, where->index,
                 where->form == TimeoutArgument::Form::milliseconds
                     ? std::chrono::ceil<std::chrono::milliseconds>(left).count()
                     : call.address() + offsetof(ContinuationFrame, timeout));
  }
  return enter_continuation(call);
}

std::optional<ThreadRegisters> InterruptedCalls::enter_continuation(Call& call) {
  const Address code = continuation();
  const Address address = call.address();
  std::string bytes(reinterpret_cast<const char*>(&call.frame), sizeof call.frame);
  bytes.append(reinterpret_cast<const char*>(call.parts.data()), call.parts.size() * sizeof(iovec));
  if (code == 0 || memory_->write_some(address, bytes.data(), bytes.size()) != bytes.size())
    return std::nullopt;
  arch::place_after_system_call(call.thread.general, code + arch::system_call_length);
  call.thread.general.set(arch::sp_register, address);
  return with_result(call.thread, restart_unless_handled);
}

// From 3.5, the interpreter hides an EINTR from the program, and keeps to the call's own deadline.
bool InterruptedCalls::is_retried_by_python(const Registers& registers) {
  constexpr std::size_t frames_of_libc = 6;
  const auto [known, is_new] = retried_.try_emplace({registers.pc(), registers.sp()});
  if (!is_new) return known->second;
  Modules modules(process_, *memory_);
  modules.refresh();
  for (const MachineFrame& frame : unwind(*memory_, modules, registers, frames_of_libc)) {
    const std::string_view path = frame.module ? std::string_view(frame.module->path()) : "";
    if (starts_with_one_of(base_name(path), {"libc.so", "libc-", "libpthread"})) continue;
    known->second = starts_with_one_of(base_name(path), {"python3", "libpython3"}) ||
                    (contains(path, "/python3") && contains(path, "/lib-dynload/"));
    break;
  }
  return known->second;
}

// The last page of code usually ends in zeros. The vDSO and libc are never unloaded.
Address InterruptedCalls::continuation() {
  if (continuation_ != 0) return continuation_;
  const std::string code = arch::continuation_code();
  const std::string maps = read_file(fmt::format("/proc/{}/maps", process_)).value_or("");
  for (const std::string_view name : {"[vdso]", "/libc.so", "/libc-", "/ld-"}) {
    for (const std::string_view line : split(maps, '\n')) {
      if (!contains(line, name) || !contains(line, " r-xp ")) continue;
      const Address end = parse_hex(split(split(line, ' ')[0], '-').back()).value_or(0);
      std::string tail(4 * continuation_room, '\1');
      memory_->read_some(end - tail.size(), tail.data(), tail.size());
      const Address start = end - continuation_room;
      if (contains(tail, code) || (tail.find_first_not_of('\0') == std::string::npos &&
                                   memory_->write_some(start, code.data(), code.size()) != 0)) {
        return continuation_ = start;
      }
    }
  }
  return 0;
}

}  // namespace sonde
