// A launch makes no system call here. Sonde is asked only about a stack that is new, and reads it
// from outside; gdb has no part in it.
#include "runtime/launches/recorder.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "runtime/agent/link.h"
#include "runtime/agent/settings.h"
#include "runtime/agent/support.h"
#include "runtime/launches/per_thread.h"
#include "runtime/launches/stack_key.h"

extern "C" {
__attribute__((visibility("default"))) constinit sonde::launches::Log sonde_agent_launches;
}

namespace sonde::launches {
namespace {

struct Names {
  std::mutex lock;
  std::unordered_set<std::string> texts;  // never dropped: records point into them
  std::unordered_map<const void*, const char*> by_handle;
};

// A handle can be freed, and then come back for another kernel.
constinit std::atomic<std::uint64_t> namings = 1;

struct RecentName {
  const void* handle = nullptr;
  const char* name = nullptr;
  std::uint64_t namings = 0;
};
struct RecentNames : std::array<RecentName, 1021> {};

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

void name_handle(const void* handle, const char* name) {
  auto& names = agent::the<Names>();
  const std::lock_guard held(names.lock);
  names.by_handle[handle] = name != nullptr ? names.texts.emplace(name).first->c_str() : nullptr;
  ++namings;
}

const char* name_of(const void* handle) {
  auto& recents = own<RecentNames>();
  RecentName& recent = recents[reinterpret_cast<std::uintptr_t>(handle) % recents.size()];
  if (recent.handle == handle && recent.namings == namings) return recent.name;
  auto& names = agent::the<Names>();
  const std::lock_guard held(names.lock);
  const auto found = names.by_handle.find(handle);
  recent = {handle, found != names.by_handle.end() ? found->second : nullptr, namings};
  return recent.name;
}

bool is_following() {
  return calls_under_way == 0 && agent::is_linked() &&
         (std::atomic_ref(sonde_agent_launches.follow).load() || is_sanitized());
}

Recording::Recording(const Call& call, bool followed) {
  if (calls_under_way++ > 0 || !agent::is_linked()) return;
  const agent::KeptErrno kept;
  serial_ = ++std::atomic_ref(sonde_agent_launches.count);
  const std::int32_t thread = launching_thread();
  const auto name = reinterpret_cast<std::uint64_t>(name_of(call.kernel));
  // A stack that can't be told from the others is new each time. Nobody reads a sanitized run's.
  const std::uint64_t stack = is_sanitized() ? 0 : key_of_stack(call.kernel).value_or(serial_);
  const bool is_new = place_among_told(stack) != stack && stack != 0;
  if (is_new || std::atomic_ref(sonde_agent_launches.announce).load()) {
    const bool afresh = is_new && ++told_count > most_stacks;
    if (afresh) forget_told();
    tell_sonde({.stack = stack, .name = name, .afresh = afresh});
    place_among_told(stack) = stack;
  }
  Record& slot = slot_of(serial_);
  slot = {.stack = stack,
          .name = name,
          .stream = call.stream,
          .grid = call.grid,
          .block = call.block,
          .thread = thread,
          .is_graph = call.kernel == nullptr,
          .in_call = true,
          .followed = followed};
  std::atomic_ref(slot.serial).store(serial_, std::memory_order_release);
}

Recording::~Recording() {
  --calls_under_way;
  if (serial_ != 0 && slot_of(serial_).serial == serial_) slot_of(serial_).in_call = false;
}

void Recording::report_failure(int status) const {
  if (serial_ != 0 && is_sanitized())
    tell_sonde({.name = slot_of(serial_).name, .failure = status});
}

}  // namespace sonde::launches
