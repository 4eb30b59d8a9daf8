// The debugger's side of the CPU device. runtime/cpu/debug_abi.h describes what it reads and
// writes. Anything that writes needs a halted process.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/recording.h"
#include "model/check.h"
#include "model/kernel.h"
#include "runtime/cpu/debug_abi.h"
#include "target/memory.h"
#include "target/modules.h"
#include "target/registers.h"

namespace sonde {

class CpuRuntime {
 public:
  using ThreadState = sonde_cpu::abi::ThreadState;
  using EventKind = sonde_cpu::abi::EventKind;

  struct KernelThreadState {
    KernelThread thread;
    ThreadState state = ThreadState::not_started;
    ThreadId host = 0;
    ThreadId launcher = 0;
    std::optional<Registers> parked;  // if it is running, it has its host's registers
    Address thread_index = 0;         // where its host keeps threadIdx
  };

  struct Event {
    EventKind kind = EventKind::site;
    std::vector<KernelThread> threads;  // those at the site, or the one to show
    Address site = 0;
    std::string description;
    // Of a fault or a warning.
    CheckReport report;
    bool is_fatal = false;  // to the launch
  };

  // The events that the runtime raises only on request.
  struct Catches {
    bool nan = false;
    bool failed_calls = false;

    bool operator==(const Catches&) const = default;
  };

  // Null if the process hasn't loaded the runtime.
  static std::unique_ptr<CpuRuntime> find(Memory& memory, const Modules& modules);
  CpuRuntime(Memory& memory, ModulePtr runtime, Address debug)
      : memory_(memory),
        runtime_(std::move(runtime)),
        debug_(debug),
        recording_(CpuRecording::find(memory, *runtime_)) {}

  [[nodiscard]] const ModulePtr& runtime() const { return runtime_; }
  // Null for a runtime that keeps none.
  [[nodiscard]] CpuRecording* recording() { return recording_ ? &*recording_ : nullptr; }
  // The function that every launch calls.
  [[nodiscard]] std::optional<Address> launch_entry() const;
  // Of the kernel, given that function's registers.
  [[nodiscard]] std::string launched_name(const Registers& registers) const;

  [[nodiscard]] bool is_pad(Address address) const;
  // Where a host thread goes on from an armed pad, and where a kernel thread does.
  static Address host_exit(Address pad) { return pad + sonde_cpu::abi::pad_call_size; }
  static Address kernel_exit(Address pad) { return pad + sonde_cpu::abi::pad.size(); }
  // Each pad counts its users. False if there is no pad at the address.
  // The program may keep quiet about threads for which every user's condition is false.
  bool arm(Module& module, Address pad, const std::string& condition = {});
  void disarm(Address pad, const std::string& condition = {});
  // Makes `gather` bring a warp's lanes to these pads. The step itself stops at `shown`.
  void await(const std::vector<std::pair<ModulePtr, Address>>& pads, Address shown);
  void stop_awaiting();
  // Whether some pad has a condition that the program can't decide.
  [[nodiscard]] bool has_undecidable_condition() const;
  // Undoes all that a debugger did, also in the parent of a forked child.
  void reset();

  [[nodiscard]] Event read_event(Address event) const;
  void answer(Address event, sonde_cpu::abi::Answer answer);
  [[nodiscard]] Catches catches() const { return catches_; }
  void set_catches(Catches catches);
  [[nodiscard]] std::optional<KernelThread> running_on(ThreadId host) const;
  // The host thread's own registers, while a kernel thread runs on it.
  [[nodiscard]] std::optional<Registers> suspended_registers(ThreadId host) const;
  // Nothing if its block is not on the device.
  [[nodiscard]] std::optional<KernelThreadState> locate(const KernelThread& thread) const;
  // Every thread of the blocks that are on the device.
  [[nodiscard]] std::vector<KernelThreadState> resident_threads() const;
  [[nodiscard]] std::vector<Launch> launches() const;
  [[nodiscard]] KernelThread thread_in(const sonde_cpu::abi::Launch& launch,
                                       sonde_cpu::abi::ThreadIndex index) const;

  // Makes launches run in order on their launching threads.
  void set_stepping(bool stepping);
  void follow(const KernelThread& thread);
  void gather(const KernelThread& thread);
  void order_travel();
  void withdraw_order();
  // Code that parks the running kernel thread. It is entered as by a call.
  [[nodiscard]] Address yield_entry() const;

 private:
  [[nodiscard]] std::vector<sonde_cpu::abi::Worker> active_workers() const;
  [[nodiscard]] Launch launch_of(const sonde_cpu::abi::Launch& launch) const;
  [[nodiscard]] KernelThread thread_of(const sonde_cpu::abi::Worker& worker,
                                       std::uint32_t index) const;
  [[nodiscard]] KernelThreadState state_of(const sonde_cpu::abi::Worker& worker,
                                           std::uint32_t index, KernelThread thread) const;
  void order(sonde_cpu::abi::Order order, const KernelThread& thread);
  bool patch_pad(Module& module, Address pad);
  void restore_pad(Address pad);
  void publish_sites();

  Memory& memory_;
  ModulePtr runtime_;
  Address debug_;
  std::optional<CpuRecording> recording_;
  Catches catches_;
  // For each pad, its users' conditions; with no steps where the program can't decide one.
  std::map<Address, std::multimap<std::string, std::vector<sonde_cpu::abi::Step>>> armed_;
  std::map<Address, std::uint64_t> awaited_;  // the flags of each; it is in `armed_` too
};

}  // namespace sonde
