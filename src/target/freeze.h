// A look at a live process with no gdb, and no code run in it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "target/interrupted_calls.h"
#include "target/memory.h"
#include "target/registers.h"

namespace sonde {

// What /proc tells of a thread that is asleep, with no ptrace: pc, sp and the call's arguments.
std::optional<ThreadRegisters> registers_of_sleeper(ProcessId process, ThreadId thread);

// Holds threads still while it lives. They are never sent a signal, so the kernel lets them go on
// if Sonde dies, and no system call's result changes. A thread that can't be stopped is left out.
class Freeze {
 public:
  // What to do with a thread that sleeps in a call which a stop would cut short.
  enum class Sleepers { leave, stop };

  explicit Freeze(ProcessId process, std::optional<ThreadId> only = std::nullopt,
                  Sleepers sleepers = Sleepers::leave);
  Freeze(const Freeze&) = delete;
  Freeze& operator=(const Freeze&) = delete;
  ~Freeze();

  [[nodiscard]] const RegistersByThread& threads() const { return images_; }
  [[nodiscard]] bool holds_any() const { return !signals_.empty(); }
  // For a thread that is held.
  void set_registers(ThreadId thread, const ThreadRegisters& changed);
  // The signal that the thread was about to take, and will when it is let go; or 0.
  [[nodiscard]] int held_signal(ThreadId thread) const { return signals_.at(thread); }
  // Whether each thread that was left asleep still is, and has been all along.
  [[nodiscard]] bool sleepers_lay_still() const;
  // The errno with which a thread was refused, or 0.
  [[nodiscard]] int refusal() const { return refusal_; }

 private:
  bool leave_asleep(ThreadId thread);
  void await(std::vector<ThreadId> seized);

  ProcessId process_;
  InterruptedCalls calls_;
  std::map<ThreadId, std::uint64_t> sleepers_;  // with how often each had gone to sleep
  RegistersByThread images_;
  std::map<ThreadId, int> signals_;  // those that were about to be delivered
  int refusal_ = 0;
};

// A live process's memory that can't be written, and can keep each page as it was first read.
class CopiedMemory final : public Memory {
 public:
  explicit CopiedMemory(ProcessId process) : live_(process) {}

  // Either way, what was kept is dropped.
  void keep_pages(bool keep);
  std::size_t read_some(Address address, void* buffer, std::size_t size) const override;
  std::size_t write_some(Address /*address*/, const void* /*buffer*/,
                         std::size_t /*size*/) override {
    return 0;
  }

 private:
  ProcessMemory live_;
  bool keeps_ = false;
  mutable std::unordered_map<Address, std::string> pages_;
};

}  // namespace sonde
