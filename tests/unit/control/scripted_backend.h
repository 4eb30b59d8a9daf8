// A process that exists only in the test: its threads move when the test says so.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "backend/backend.h"

namespace sonde::test {

// The test program's own memory. Writes are kept aside.
class OverlayMemory final : public Memory {
 public:
  using Changes = std::map<Address, std::uint8_t>;

  explicit OverlayMemory(Changes& changes);

  std::size_t read_some(Address address, void* buffer, std::size_t size) const override;
  std::size_t write_some(Address address, const void* buffer, std::size_t size) override;

 private:
  ProcessMemory own_;
  Changes& changes_;  // only bytes that differ from the program's
};

struct Machine {
  struct Thread {
    ThreadRegisters registers;
    std::array<Address, 64> stack{};
  };

  // The address of each line of the loop. A thread goes from the last to the first.
  std::vector<Address> lines;
  std::map<ThreadId, Thread> threads;
  OverlayMemory::Changes changes;
  // Called as a thread runs the first instruction of a line.
  std::function<void(ThreadId, std::size_t line)> on_line = [](ThreadId, std::size_t) {};

  void add_thread(ThreadId id);
  [[nodiscard]] Address pc(ThreadId id) const { return threads.at(id).registers.general.pc(); }
  void set_pc(ThreadId id, Address pc);
  [[nodiscard]] std::size_t line_of(ThreadId id) const;
  // A line is two instructions long.
  void run_instruction(ThreadId id);
};

// It has gdb's habits: breakpoints are in memory, and a thread that stands on one hits it again
// unless it is stepped over.
class ScriptedBackend final : public Backend {
 public:
  explicit ScriptedBackend(Machine& machine) : machine_(machine) {}

  // The script.

  [[nodiscard]] bool may_run(ThreadId thread) const;
  // Runs the thread to the start of its next line, or until it halts the process.
  void advance(ThreadId thread);
  void report(const Halt& halt);
  void end();
  // Called once as the next interrupt is on its way, so that another halt can come first.
  std::function<void()> before_interrupt;

  [[nodiscard]] bool can_resume() const override { return true; }
  [[nodiscard]] Status status() const override { return status_; }
  std::vector<ThreadId> threads() override;
  const ThreadRegisters& registers(ThreadId thread) override;
  std::unique_ptr<NativeFrame> frame(FramePlace place, Memory& memory,
                                     const Modules& modules) override;
  [[nodiscard]] bool can_run_alone() const override { return true; }
  void resume(std::optional<ThreadId> only) override;
  void step_instruction(ThreadId thread) override;
  void interrupt() override;
  std::optional<Halt> poll_halt() override;
  Halt wait_for_halt() override;
  void detach() override;
  std::pair<int, Address> signal_details(ThreadId /*thread*/) override { return {1, 0}; }
  void set_pc(ThreadId thread, Address pc) override;
  [[nodiscard]] std::set<ThreadId> threads_to_step_over() const override { return moved_; }
  void mark_stepped_over(ThreadId thread) override { moved_.erase(thread); }
  void add_breakpoint(Address address) override;
  void remove_breakpoint(Address address) override;
  [[nodiscard]] bool has_breakpoint(Address address) const override {
    return breakpoints_.contains(address);
  }

 private:
  bool hits_trap(ThreadId thread);

  Machine& machine_;
  Status status_ = Status::halted;
  std::optional<ThreadId> only_;
  bool has_late_interrupt_ = false;
  std::optional<Halt> halt_;
  std::set<ThreadId> moved_;
  std::multiset<Address> breakpoints_;
};

}  // namespace sonde::test
