#include "kernels/cpu_runtime.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "kernels/condition.h"
#include "runtime/cpu/check_kinds.h"
#include "target/arch/arch.h"

namespace sonde {
namespace {

namespace cpu = sonde_cpu::abi;
using Pad = std::remove_const_t<decltype(cpu::pad)>;

constexpr std::size_t most_workers = 65536;
// No user can write it.
constexpr const char* awaited_condition = "\nawaited";

Coordinates coordinates(cpu::Dim3 value) {
  return {value.x, value.y, value.z};
}

std::uint32_t linear_index(const KernelThread& thread) {
  const Coordinates& size = thread.launch.block;
  return (thread.thread[2] * size[1] + thread.thread[1]) * size[0] + thread.thread[0];
}

Registers registers_of(const cpu::Context& context, Address address) {
  constexpr auto order = arch::fiber_registers;
  std::array<std::uint64_t, order.size()> words{};
  static_assert(sizeof words == sizeof context);
  std::memcpy(words.data(), &context, sizeof words);
  Registers registers{.interrupted = false};
  for (std::size_t i = 0; i < order.size(); ++i) {
    registers.set(order.at(i), words.at(i), address != 0 ? address + i * 8 : 0);
  }
  return registers;
}

}  // namespace

std::unique_ptr<CpuRuntime> CpuRuntime::find(Memory& memory, const Modules& modules) {
  for (const ModulePtr& module : modules.all()) {
    if (!base_name(module->path()).starts_with("libsonde_cpu")) continue;
    const std::optional<Address> debug = module->exported(cpu::debug_symbol);
    if (debug && memory.try_read<std::uint32_t>(*debug) == cpu::version) {
      return std::make_unique<CpuRuntime>(memory, module, *debug);
    }
  }
  return nullptr;
}

std::optional<Address> CpuRuntime::launch_entry() const {
  return runtime_->exported("sonde_cpu_launch");
}

std::string CpuRuntime::launched_name(const Registers& registers) const {
  return memory_.read_c_string(memory_.read<Address>(registers.argument(0)));
}

bool CpuRuntime::is_pad(Address address) const {
  return armed_.contains(address) || memory_.try_read<Pad>(address) == cpu::pad;
}

bool CpuRuntime::patch_pad(Module& module, Address pad) {
  if (!armed_.contains(pad)) {
    // A breakpoint of gdb's may lie on the last byte.
    const std::optional<Pad> bytes = memory_.try_read<Pad>(pad);
    if (!bytes || std::memcmp(bytes->data(), cpu::pad.data(), cpu::pad_call_size) != 0)
      return false;
    const std::optional<Address> stub = module.file()->any_symbol(cpu::site_stub_symbol);
    if (!stub) return false;
    if (armed_.size() == cpu::max_sites) {
      throw Error(ErrorCode::unsupported,
                  fmt::format("kernels can have breakpoints in at most {} places", cpu::max_sites),
                  "Delete some.");
    }
    memory_.write_bytes(pad, arch::call_instruction(pad, module.loaded(*stub)));
  }
  return true;
}

bool CpuRuntime::arm(Module& module, Address pad, const std::string& condition) {
  if (!patch_pad(module, pad)) return false;
  armed_[pad].emplace(condition, compile_condition(module, pad, condition));
  publish_sites();
  return true;
}

void CpuRuntime::await(const std::vector<std::pair<ModulePtr, Address>>& pads, Address shown) {
  for (const auto& [module, pad] : pads) {
    if (armed_.size() == cpu::max_sites || awaited_.contains(pad) || !patch_pad(*module, pad))
      continue;
    armed_[pad].emplace(awaited_condition, std::vector<cpu::Step>{{cpu::Operation::constant, 0}});
    awaited_[pad] = cpu::site_is_awaited | (pad == shown ? cpu::site_is_shown : 0);
  }
  publish_sites();
}

void CpuRuntime::stop_awaiting() {
  if (awaited_.empty()) return;
  for (const auto& [pad, flags] : std::exchange(awaited_, {})) {
    armed_[pad].erase(awaited_condition);
    if (!armed_[pad].empty()) continue;
    armed_.erase(pad);
    restore_pad(pad);
  }
  publish_sites();
}

void CpuRuntime::restore_pad(Address pad) {
  // Its library may have been unloaded.
  if (memory_.try_read<char>(pad) != arch::call_instruction(pad, pad).front()) return;
  memory_.write_some(pad, cpu::pad.data(), cpu::pad_call_size);
}

void CpuRuntime::disarm(Address pad, const std::string& condition) {
  const auto armed = armed_.find(pad);
  if (armed == armed_.end() || !armed->second.extract(condition)) return;
  if (armed->second.empty()) {
    armed_.erase(armed);
    restore_pad(pad);
  }
  publish_sites();
}

void CpuRuntime::publish_sites() {
  std::vector<cpu::Site> sites;
  std::vector<cpu::Step> steps;
  for (const auto& [pad, users] : armed_) {
    const std::size_t first = steps.size();
    bool is_decidable = true;
    for (const auto& [text, own] : users) {
      is_decidable = is_decidable && !own.empty();
      if (steps.size() > first) steps.push_back({cpu::Operation::skip_unless_zero, own.size()});
      steps.insert(steps.end(), own.begin(), own.end());
    }
    steps.push_back({cpu::Operation::end});
    if (!is_decidable || steps.size() > cpu::max_steps) steps.resize(first);
    sites.push_back({pad, steps.size() > first ? first + 1 : 0});
    if (const auto flags = awaited_.find(pad); flags != awaited_.end())
      sites.back().condition |= flags->second;
  }
  memory_.write_some(debug_ + offsetof(cpu::Debug, steps), steps.data(),
                     steps.size() * sizeof(cpu::Step));
  memory_.write_some(debug_ + offsetof(cpu::Debug, sites), sites.data(),
                     sites.size() * sizeof(cpu::Site));
  const std::uint64_t count = sites.size();
  memory_.write_some(debug_ + offsetof(cpu::Debug, site_count), &count, sizeof count);
}

bool CpuRuntime::has_undecidable_condition() const {
  return std::ranges::any_of(armed_, [](const auto& pad) {
    return std::ranges::any_of(
        pad.second, [](const auto& user) { return !user.first.empty() && user.second.empty(); });
  });
}

void CpuRuntime::reset() {
  const auto count = memory_.read<std::uint64_t>(debug_ + offsetof(cpu::Debug, site_count));
  for (std::size_t i = 0; i < std::min(count, cpu::max_sites); ++i) {
    restore_pad(
        memory_.read<cpu::Site>(debug_ + offsetof(cpu::Debug, sites) + i * sizeof(cpu::Site)).pad);
  }
  armed_.clear();
  awaited_.clear();
  publish_sites();
  set_stepping(false);
  set_catches({});
  withdraw_order();
}

std::vector<cpu::Worker> CpuRuntime::active_workers() const {
  std::vector<cpu::Worker> workers;
  Address next = memory_.try_read<Address>(debug_ + offsetof(cpu::Debug, workers)).value_or(0);
  for (std::size_t seen = 0; next != 0 && seen < most_workers; ++seen) {
    const std::optional<cpu::Worker> worker = memory_.try_read<cpu::Worker>(next);
    if (!worker) break;
    if (worker->active != 0) workers.push_back(*worker);
    next = worker->next;
  }
  return workers;
}

Launch CpuRuntime::launch_of(const cpu::Launch& launch) const {
  const bool named = memory_.try_read<char>(launch.name).has_value();
  return {.id = launch.id,
          .kernel = named ? memory_.read_c_string(launch.name, 512) : "??",
          .device = "cpu",
          .grid = coordinates(launch.grid),
          .block = coordinates(launch.block),
          .stream = launch.stream,
          .warp_size = launch.warp_size};
}

KernelThread CpuRuntime::thread_of(const cpu::Worker& worker, std::uint32_t index) const {
  return {launch_of(worker.launch), coordinates(worker.block),
          thread_numbered(index, coordinates(worker.launch.block))};
}

KernelThread CpuRuntime::thread_in(const cpu::Launch& launch, cpu::ThreadIndex index) const {
  return {launch_of(launch), thread_numbered(index.block, coordinates(launch.grid)),
          thread_numbered(index.thread, coordinates(launch.block))};
}

CpuRuntime::Event CpuRuntime::read_event(Address address) const {
  const auto raw = memory_.read<cpu::Event>(address);
  Event event{.kind = raw.kind, .site = raw.site};
  const auto text_at = [&](Address text) { return text != 0 ? memory_.read_c_string(text) : ""; };
  const auto line_of = [&](const cpu::SourceLine& place) {
    return SourceLine{text_at(place.file), static_cast<int>(place.line)};
  };
  event.description = text_at(raw.description);
  event.is_fatal = raw.report.is_fatal != 0;
  // pytest's name for it ends in the phase, as in " (call)".
  const std::string test = text_at(raw.report.test);
  event.report = {.kind = std::string(sonde_cpu::name_of(raw.report.check)),
                  .place = line_of(raw.report.place),
                  .other = line_of(raw.report.other),
                  .test = test.substr(0, test.rfind(" (")),
                  .can_continue = !event.is_fatal || !test.empty()};
  if (raw.worker == 0) return event;
  const auto worker = memory_.read<cpu::Worker>(raw.worker);
  const std::uint64_t lanes = raw.kind == EventKind::site ? raw.lanes : 1;
  for (std::uint32_t lane = 0; lane < 64; ++lane) {
    if (((lanes >> lane) & 1U) != 0) event.threads.push_back(thread_of(worker, raw.thread + lane));
  }
  return event;
}

void CpuRuntime::answer(Address event, cpu::Answer answer) {
  memory_.write(event + offsetof(cpu::Event, report) + offsetof(cpu::Report, answer), answer);
}

void CpuRuntime::set_catches(Catches catches) {
  memory_.write<std::uint32_t>(debug_ + offsetof(cpu::Debug, catches_nan), catches.nan ? 1 : 0);
  memory_.write<std::uint32_t>(debug_ + offsetof(cpu::Debug, catches_failed_calls),
                               catches.failed_calls ? 1 : 0);
  catches_ = catches;
}

std::optional<KernelThread> CpuRuntime::running_on(ThreadId host) const {
  for (const cpu::Worker& worker : active_workers()) {
    if (static_cast<ThreadId>(worker.host_thread) == host && worker.current >= 0) {
      return thread_of(worker, static_cast<std::uint32_t>(worker.current));
    }
  }
  return std::nullopt;
}

std::optional<Registers> CpuRuntime::suspended_registers(ThreadId host) const {
  for (const cpu::Worker& worker : active_workers()) {
    if (static_cast<ThreadId>(worker.host_thread) == host && worker.current >= 0) {
      return registers_of(worker.scheduler, 0);
    }
  }
  return std::nullopt;
}

CpuRuntime::KernelThreadState CpuRuntime::state_of(const cpu::Worker& worker, std::uint32_t index,
                                                   KernelThread thread) const {
  const Address address = worker.threads + index * sizeof(cpu::KernelThread);
  const auto raw = memory_.read<cpu::KernelThread>(address);
  KernelThreadState place{.thread = std::move(thread),
                          .state = raw.state,
                          .host = static_cast<ThreadId>(worker.host_thread),
                          .launcher = static_cast<ThreadId>(worker.launch.launcher),
                          .thread_index = worker.thread_index};
  const auto signed_index = static_cast<std::int32_t>(index);
  if (signed_index == worker.current) {
    place.state = ThreadState::running;
  } else if (raw.state == ThreadState::not_started) {
    const auto current = worker.threads + worker.current * sizeof(cpu::KernelThread);
    const bool back_to_back =
        signed_index < worker.current &&
        memory_.read<cpu::KernelThread>(current).state == ThreadState::not_started;
    if (back_to_back) place.state = ThreadState::finished;
  } else if (raw.state != ThreadState::finished) {
    place.parked = registers_of(raw.context, address + offsetof(cpu::KernelThread, context));
    place.parked->vector_image = raw.vector_registers;
  }
  return place;
}

std::optional<CpuRuntime::KernelThreadState> CpuRuntime::locate(const KernelThread& thread) const {
  for (const cpu::Worker& worker : active_workers()) {
    if (worker.launch.id == thread.launch.id && coordinates(worker.block) == thread.block) {
      return state_of(worker, linear_index(thread), thread);
    }
  }
  return std::nullopt;
}

std::vector<CpuRuntime::KernelThreadState> CpuRuntime::resident_threads() const {
  std::vector<KernelThreadState> threads;
  for (const cpu::Worker& worker : active_workers()) {
    KernelThread thread = thread_of(worker, 0);
    const Coordinates size = thread.launch.block;
    for (std::uint32_t index = 0; index < threads_in(size); ++index) {
      thread.thread = thread_numbered(index, size);
      threads.push_back(state_of(worker, index, thread));
    }
  }
  std::ranges::stable_sort(threads, {}, [](const KernelThreadState& each) {
    const Coordinates& block = each.thread.block;
    return std::tuple(each.thread.launch.id, block[2], block[1], block[0]);
  });
  return threads;
}

std::vector<Launch> CpuRuntime::launches() const {
  const auto count = memory_.read<std::uint64_t>(debug_ + offsetof(cpu::Debug, launch_count));
  const auto ring = memory_.read<decltype(cpu::Debug::recent_launches)>(
      debug_ + offsetof(cpu::Debug, recent_launches));
  std::vector<Launch> launches;
  for (std::uint64_t id = count - std::min(count, ring.size()) + 1; id <= count; ++id) {
    if (ring.at(id % ring.size()).id == id)
      launches.push_back(launch_of(ring.at(id % ring.size())));
  }
  return launches;
}

void CpuRuntime::set_stepping(bool stepping) {
  memory_.write<std::uint32_t>(debug_ + offsetof(cpu::Debug, stepping), stepping ? 1 : 0);
}

void CpuRuntime::order(cpu::Order order, const KernelThread& thread) {
  memory_.write(debug_ + offsetof(cpu::Debug, control),
                cpu::Control{order,
                             linear_index(thread),
                             thread.launch.id,
                             {thread.block[0], thread.block[1], thread.block[2]}});
}

void CpuRuntime::follow(const KernelThread& thread) {
  order(cpu::Order::follow, thread);
}

void CpuRuntime::gather(const KernelThread& thread) {
  order(cpu::Order::gather, thread);
}

void CpuRuntime::order_travel() {
  order(cpu::Order::travel, thread_in(recording_.value().state().launch, {}));
}

void CpuRuntime::withdraw_order() {
  order(cpu::Order::none, {});
}

Address CpuRuntime::yield_entry() const {
  return memory_.read<Address>(debug_ + offsetof(cpu::Debug, yield_entry));
}

}  // namespace sonde
