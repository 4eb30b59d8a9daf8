#include "runtime/agent/link.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "runtime/agent/arch/arch.h"
#include "runtime/agent/orphans.h"
#include "runtime/agent/settings.h"
#include "runtime/agent/support.h"
#include "runtime/agent/transport.h"
#include "runtime/agent/wire.h"

namespace sonde::agent {
namespace {

std::atomic<pid_t> followed_process = 0;

// A crash's request and reply are made ahead, since the heap may be what is broken.
struct CrashMessages {
  std::string request;
  std::size_t thread_offset = 0;
  std::size_t crash_offset = 0;
  std::string stop_reply;
};

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): it is final
struct WholeReply final : ReplySink {
  void take(std::string_view part) override { bytes += part; }
  std::string bytes;
};

// It allocates nothing.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): it is final
struct ReplyComparison final : ReplySink {
  explicit ReplyComparison(std::string_view expected) : rest(expected) {}
  void take(std::string_view part) override {
    differs = differs || !rest.starts_with(part);
    if (!differs) rest.remove_prefix(part.size());
  }
  std::string_view rest;
  bool differs = false;
};

int this_thread() {
  return static_cast<int>(syscall(SYS_gettid));
}

void prepare_crash_messages() {
  constexpr int thread_mark = 0x54485244;
  constexpr int crash_mark = 0x43525348;
  auto& messages = the<CrashMessages>();
  Request request{.event = Event::crashed, .thread = thread_mark, .crash = {.signal = crash_mark}};
  messages.request = encode(request);
  messages.thread_offset = messages.request.find("DRHT");
  messages.crash_offset = messages.request.find("HSRC");
  Reply reply{.stop = true};
  messages.stop_reply = encode(reply);
}

template <class Function>
std::uint64_t address_of(Function* function) {
  return reinterpret_cast<std::uint64_t>(function);
}

}  // namespace

Landmarks link_quietly() {
  followed_process = getpid();
  return {.marker_trap = address_of(sonde_marker),
          .trampoline = address_of(sonde_trampoline),
          .trampoline_trap = address_of(sonde_trampoline_trap),
          .safepoint = address_of(pass_safepoint)};
}

[[gnu::noinline]] void pass_safepoint() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

void introduce(Event event, bool python_running) {
  const KeptErrno kept;
  if (event == Event::started) prepare_crash_messages();
  // Under Yama, this lets Sonde, its gdb and its guard attach, and nobody else.
  if (const char* ancestor = settings().option("tracer")) {
    prctl(PR_SET_PTRACER, std::strtol(ancestor, nullptr, 10));
  } else if (settings().sonde > 0) {
    prctl(PR_SET_PTRACER, settings().sonde);
  }
  report({.event = event, .python_running = python_running, .landmarks = link_quietly()});
}

bool is_linked() {
  return followed_process.load(std::memory_order_relaxed) != 0;
}

bool is_followed() {
  return is_linked() && followed_process == getpid();
}

Reply ask(Request request) {
  if (!is_followed()) return {.dismissed = true};
  const KeptErrno kept;
  request.thread = this_thread();
  WholeReply answer;
  const bool is_listening = exchange(encode(request), answer);
  Reply reply = decode<Reply>(answer.bytes).value_or(Reply{.dismissed = !is_listening});
  if (reply.dismissed) followed_process = 0;
  return reply;
}

bool report(Request request) {
  const bool stop = ask(std::move(request)).stop;
  if (stop) stop_in_debugger();
  return stop;
}

bool report_crash(const Crash& crash) {
  if (!is_followed()) return false;
  const KeptErrno kept;
  const auto& messages = the<CrashMessages>();
  std::array<char, 512> bytes{};
  const std::size_t size = messages.request.copy(bytes.data(), bytes.size());
  const auto thread = static_cast<std::uint64_t>(this_thread());
  const std::array<std::uint64_t, 5> words = {static_cast<std::uint64_t>(crash.signal),
                                              static_cast<std::uint64_t>(crash.code), crash.address,
                                              crash.context, crash.only_in_kernel ? 1U : 0U};
  std::memcpy(&bytes.at(messages.thread_offset), &thread, sizeof thread);
  std::memcpy(&bytes.at(messages.crash_offset), words.data(), sizeof words);
  ReplyComparison answer(messages.stop_reply);
  exchange({bytes.data(), size}, answer);
  const bool stop = !answer.differs && answer.rest.empty();
  if (stop) stop_in_debugger();
  return stop;
}

void stop_in_debugger() {
  // gdb may leave before this thread gets to the trap, which a handler must then take.
  mend_trap_handler();
  sigset_t trap;
  sigset_t before;
  sigemptyset(&trap);
  sigaddset(&trap, SIGTRAP);
  pthread_sigmask(SIG_UNBLOCK, &trap, &before);
  sonde_marker();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool is_marker_trap(std::uint64_t address) {
  return address == address_of(sonde_marker);
}

SONDE_EXPORT int sonde_agent_device_event(const void* event) {
  const Reply reply =
      ask({.event = Event::device, .address = reinterpret_cast<std::uint64_t>(event)});
  if (reply.stop) stop_in_debugger();
  return reply.dismissed ? 0 : 1;
}

}  // namespace sonde::agent
