// A launch makes no system call here. Sonde is asked only about a stack that is new, and reads it
// from outside; gdb has no part in it.
#include "runtime/launches/recorder.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>

#include "runtime/agent/link.h"
#include "runtime/agent/settings.h"
#include "runtime/agent/support.h"
#include "runtime/launches/stack_key.h"

extern "C" {
__attribute__((visibility("default"))) constinit sonde::launches::Log sonde_agent_launches;
}

namespace sonde::launches {
namespace {

// The keys of the stacks that Sonde has read. It is never much over half full.
constinit std::array<std::atomic<std::uint64_t>, 2 * most_stacks> told_stacks{};
constinit std::atomic<std::size_t> told_count = 0;
thread_local int calls_under_way = 0;
thread_local std::int32_t own_thread = 0;

std::atomic<std::uint64_t>& place_among_told(std::uint64_t key) {
  for (std::uint64_t at = key;; ++at) {
    std::atomic<std::uint64_t>& place = told_stacks[at % told_stacks.size()];
    const std::uint64_t held = place.load(std::memory_order_relaxed);
    if (held == key || held == 0) return place;
  }
}

void forget_told() {
  told_count = 0;
  for (std::atomic<std::uint64_t>& each : told_stacks) each.store(0, std::memory_order_relaxed);
}

std::int32_t launching_thread() {
  if (own_thread != 0) return own_thread;
  // Sonde knows nothing of what a forked child's parent had told it.
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] {
    own_thread = 0;
    forget_told();
  });
  return own_thread = static_cast<std::int32_t>(syscall(SYS_gettid));
}

[[gnu::noinline]] void tell_sonde(LaunchEvent launch_event) {
  ucontext_t context{};
  getcontext(&context);
  launch_event.context = reinterpret_cast<std::uint64_t>(&context);
  launch_event.pthread = pthread_self();
  agent::report({.event = agent::Event::launching,
                 .address = reinterpret_cast<std::uint64_t>(&launch_event)});
}

Record& slot_of(std::uint64_t serial) {
  return sonde_agent_launches.records[serial % most_launches];
}

bool is_sanitized() {
  static const bool sanitized = agent::settings().option(sanitize_option) != nullptr;
  return sanitized;
}

}  // namespace

bool is_following() {
  return calls_under_way == 0 && agent::is_linked() &&
         (std::atomic_ref(sonde_agent_launches.follow).load() || is_sanitized());
}

std::uint64_t begin_wait() {
  return ++std::atomic_ref(sonde_agent_launches.waits_begun);
}

void note_wait(std::uint64_t number, std::uint64_t context, std::uint64_t stream) {
  sonde_agent_launches.waits.note(queue_key(context, stream, launching_thread()), number);
}

Recording::Recording(const Call& call, bool followed) {
  if (calls_under_way++ > 0 || !agent::is_linked()) return;
  const agent::KeptErrno kept;
  serial_ = ++std::atomic_ref(sonde_agent_launches.count);
  const std::int32_t thread = launching_thread();
  const KernelFacts kernel = facts_of(call.kernel, call.kind);
  const auto name = reinterpret_cast<std::uint64_t>(kernel.name);
  const std::size_t count = call.arguments != nullptr ? kernel.parameters.size() : 0;
  std::uint64_t digest = 0;
  for (std::size_t at = 0; at < count && call.arguments[at] != nullptr; ++at)
    digest = digest_with(digest, call.arguments[at], kernel.parameters[at].size);
  // A stack that can't be told from the others is new each time. Nobody reads a sanitized run's.
  const BackwardCall backward = is_sanitized() ? BackwardCall{} : backward_call();
  std::uint64_t stack = 0;
  if (!is_sanitized()) {
    stack = key_of_stack(call.kernel, backward.key);
    if (stack == 0) stack = serial_;
  }
  const bool is_new = place_among_told(stack) != stack && stack != 0;
  if (is_new || std::atomic_ref(sonde_agent_launches.announce).load()) {
    const bool afresh = is_new && ++told_count > most_stacks;
    if (afresh) forget_told();
    tell_sonde(
        {.stack = stack, .name = name, .backward_caller = backward.caller, .afresh = afresh});
    place_among_told(stack) = stack;
  }
  Record& slot = slot_of(serial_);
  std::atomic_ref(slot.serial).store(0, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  // Field by field: GCC would build a whole record on the stack, and stall when it copies that.
  slot.stack = stack;
  slot.name = name;
  slot.stream = call.stream;
  slot.context = call.context;
  slot.next_wait = 0;
  slot.arguments = digest;
  slot.parameters = reinterpret_cast<std::uint64_t>(kernel.parameters.data());
  slot.parameter_count = static_cast<std::uint32_t>(count);
  slot.grid = call.grid;
  slot.block = call.block;
  slot.thread = thread;
  slot.is_graph = call.kernel == nullptr;
  slot.in_call = true;
  slot.followed = followed;
  std::atomic_ref(slot.serial).store(serial_, std::memory_order_release);
}

Recording::~Recording() {
  --calls_under_way;
  Record& slot = slot_of(serial_);
  if (serial_ == 0 || slot.serial != serial_) return;
  slot.next_wait = std::atomic_ref(sonde_agent_launches.waits_begun).load() + 1;
  std::atomic_ref(slot.in_call).store(false, std::memory_order_release);
}

void Recording::report_failure(int status) const {
  if (serial_ != 0 && is_sanitized())
    tell_sonde({.name = slot_of(serial_).name, .failure = status});
}

}  // namespace sonde::launches
