#include "engine/debugger.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <new>

#include "engine/context.h"

sonde_cpu::abi::Debug sonde_cpu_debug = {.version = sonde_cpu::abi::version};

namespace sonde_cpu::debugger {
namespace {

std::mutex list_mutex;
// An expression that the debugger evaluates during an event may launch a kernel.
std::recursive_mutex event_mutex;

__attribute__((constructor)) void publish_entry() {
  sonde_cpu_debug.yield_entry = reinterpret_cast<std::uint64_t>(&sonde_cpu_yield_entry);
}

}  // namespace

abi::Control control() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return sonde_cpu_debug.control;
}

void clear_order() {
  sonde_cpu_debug.control.order = abi::Order::none;
}

bool is_armed(std::uint64_t pad) {
  const auto* sites = sonde_cpu_debug.sites.data();
  return std::any_of(sites, sites + fresh(sonde_cpu_debug.site_count),
                     [&](const abi::Site& site) { return site.pad == pad; });
}

bool is_awaited(std::uint64_t pad) {
  const auto* sites = sonde_cpu_debug.sites.data();
  return control().order == abi::Order::gather &&
         std::any_of(sites, sites + fresh(sonde_cpu_debug.site_count), [&](const abi::Site& site) {
           return (site.condition & abi::site_is_awaited) != 0 && (pad == 0 || site.pad == pad);
         });
}

void record(abi::Launch& launch) {
  const std::lock_guard lock(list_mutex);
  launch.id = sonde_cpu_debug.launch_count + 1;
  sonde_cpu_debug.recent_launches[launch.id % abi::recent_launch_count] = launch;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  sonde_cpu_debug.launch_count = launch.id;
}

void add(abi::Worker& worker) {
  const std::lock_guard lock(list_mutex);
  worker.next = sonde_cpu_debug.workers;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  sonde_cpu_debug.workers = reinterpret_cast<std::uint64_t>(&worker);
}

void remove(abi::Worker& worker) {
  const std::lock_guard lock(list_mutex);
  std::uint64_t* link = &sonde_cpu_debug.workers;
  while (*link != 0 && *link != reinterpret_cast<std::uint64_t>(&worker)) {
    link = &reinterpret_cast<abi::Worker*>(*link)->next;
  }
  if (*link != 0) *link = worker.next;
}

bool raise(const abi::Event& event) {
  // Looked up each time: an attach brings the agent late.
  using Handler = int (*)(const abi::Event*);
  const auto handler = reinterpret_cast<Handler>(dlsym(RTLD_DEFAULT, abi::event_symbol));
  if (handler == nullptr) return false;
  const std::lock_guard lock(event_mutex);
  return handler(&event) != 0;
}

void reset_after_fork(abi::Worker* survivor) {
  new (&list_mutex) std::mutex;
  new (&event_mutex) std::recursive_mutex;
  clear_order();
  sonde_cpu_debug.stepping = 0;
  sonde_cpu_debug.workers = 0;
  if (survivor == nullptr) return;
  survivor->host_thread = static_cast<pid_t>(syscall(SYS_gettid));
  add(*survivor);
}

}  // namespace sonde_cpu::debugger
