// The threads of one process, as a tracer or a core gives them. Memory is read directly, through
// target/memory.h. Only the implementations in this folder speak gdb's MI about the host.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "backend/native_frame.h"
#include "base/child.h"
#include "target/modules.h"
#include "target/registers.h"

namespace sonde {

// Why every thread has stopped.
struct Halt {
  enum class Kind {
    interrupted,
    breakpoint,  // one of the back end's
    trap,        // a trap instruction that the back end didn't plant; the pc is just past it
    watchpoint,
    stepped,
    signal,
    system_call,  // `old_value` is its name at its entry, and `new_value` at its return
    ended,        // the process, or the only thread that was running
  };
  Kind kind = Kind::interrupted;
  ThreadId thread = 0;
  int number = 0;  // of the watchpoint or the signal
  std::string old_value;
  std::string new_value;
  bool is_vfork = false;  // the thread's child is about to run in this process's memory
};

// What the user wants of signals and system calls.
struct SystemCatches {
  std::set<int> stopping_signals;
  std::set<int> withheld_signals;
  std::set<std::string> system_calls;  // an empty name stands for all

  bool operator==(const SystemCatches&) const = default;
};

// What goes on while a back end blocks. The program that it runs may be waiting for Sonde.
struct WhileWaiting {
  int fd = -1;
  std::function<void()> on_readable;
  std::function<void()> on_tick;  // about every 10 ms
};

// Throws ErrorCode::wrong_state, saying that a core can't be run or changed.
[[noreturn]] void refuse_on_core();

// A back end that can't resume, such as a core, overrides only the first group of functions. In the
// others, the defaults do nothing or call `refuse_on_core`.
class Backend {
 public:
  enum class Status {
    halted,
    running,
    replaced,  // held at an exec, until `forget_image`
    ended,
  };

  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // Looking. All but the first four need a halted process.

  [[nodiscard]] virtual bool can_resume() const { return false; }
  [[nodiscard]] virtual Status status() const { return Status::halted; }
  [[nodiscard]] bool is_running() const { return status() == Status::running; }
  virtual std::vector<ThreadId> threads() = 0;
  virtual const ThreadRegisters& registers(ThreadId thread) = 0;
  // `memory` and `modules` are the process's.
  virtual std::unique_ptr<NativeFrame> frame(FramePlace place, Memory& memory,
                                             const Modules& modules) = 0;
  // Makes a module's names known to expressions.
  virtual void load_symbols(Module& /*module*/, bool /*is_executable*/) {}
  // If not, Sonde finds thread-local variables by itself.
  virtual bool finds_thread_locals() { return false; }
  // Frees what `NativeValue::object` refers to.
  virtual void release_values() {}
  // One of gdb's own commands that needs no frame, for what it prints.
  virtual std::string run_command(const std::string& /*command*/) { refuse_on_core(); }

  // Running.

  // Whether `resume` can keep every thread but one frozen.
  [[nodiscard]] virtual bool can_run_alone() const { return false; }
  virtual void resume(std::optional<ThreadId> /*only*/) { refuse_on_core(); }
  virtual void step_instruction(ThreadId /*thread*/) { refuse_on_core(); }
  // Asks for a halt. Another may come first, and then this one comes later.
  virtual void interrupt() {}
  // These two throw ErrorCode::program_gone while the status is `replaced`.
  virtual std::optional<Halt> poll_halt() { return std::nullopt; }
  virtual Halt wait_for_halt() { refuse_on_core(); }
  // Readable when `poll_halt` has something to do; -1 if it never has.
  [[nodiscard]] virtual int fd() const { return -1; }
  // Counts the threads that have started, including those that have ended since.
  [[nodiscard]] virtual std::uint64_t threads_seen() const { return 0; }
  // Whether the thread is held, while others may be running.
  [[nodiscard]] virtual bool is_frozen(ThreadId /*thread*/) const { return true; }
  // Makes the loading or unloading of a library an `interrupted` halt.
  virtual void halt_at_library_changes() {}
  // Forgets the breakpoints and symbols of the program that an exec has replaced.
  virtual void forget_image() {}
  virtual void detach() {}
  virtual void kill() {}
  // Waits a few seconds at most for the report of the process's end.
  virtual std::optional<ExitStatus> exit_status() { return std::nullopt; }
  // Throws ErrorCode::tracer_lost if the tracer has died.
  virtual void check_alive() const {}
  // A tracer can miss the death of threads that it hasn't resumed, and then keeps the process's
  // parent waiting for ever. This ends such a tracer. It also lets a suspended process go on, once
  // a SIGCONT has come. Call it now and then.
  virtual void check_for_unseen_death() {}

  WhileWaiting while_waiting;
  // Whether Sonde has planted traps of its own for this run.
  bool has_sondes_traps = false;
  // The user is looking, and every thread stands where the program has put it.
  virtual void note_at_rest() {}

  // Changing a halted process.

  // The si_code and si_addr of the signal that halted the thread.
  virtual std::pair<int, Address> signal_details(ThreadId /*thread*/) { refuse_on_core(); }
  virtual void set_pc(ThreadId /*thread*/, Address /*pc*/) { refuse_on_core(); }
  virtual void jump(ThreadId /*thread*/, Address /*pc*/, Address /*sp*/,
                    std::int64_t /*system_call*/) {
    refuse_on_core();
  }
  // The threads that `resume` can't be trusted to step over a breakpoint at their pc: the pc was
  // set since they last ran, or they hit the breakpoint and there are other threads.
  [[nodiscard]] virtual std::set<ThreadId> threads_to_step_over() const { return {}; }
  virtual void mark_stepped_over(ThreadId /*thread*/) {}

  // Each address counts its users.
  virtual void add_breakpoint(Address /*address*/) { refuse_on_core(); }
  virtual void remove_breakpoint(Address /*address*/) {}
  [[nodiscard]] virtual bool has_breakpoint(Address /*address*/) const { return false; }
  // The program's own byte at an address that `has_breakpoint`.
  virtual char byte_under_breakpoint(Address /*address*/) { refuse_on_core(); }
  // Why the condition can't be parsed at the address. Empty if it can.
  virtual std::string check_condition(Address /*address*/, const std::string& /*condition*/) {
    return {};
  }
  // Watches any access to the eight bytes at `address`. Nothing if no debug register is left.
  virtual std::optional<int> watch_word(Address /*address*/) { return std::nullopt; }
  virtual void enable_watchpoint(int /*number*/, bool /*enabled*/) {}
  // Watches a number of a C type, as `NativeFrame::watch` does.
  virtual std::optional<int> watch_number(Address /*address*/, const std::string& /*type*/,
                                          WatchAccess /*access*/) {
    return std::nullopt;
  }
  virtual void remove_watchpoint(int /*number*/) {}
  [[nodiscard]] virtual SystemCatches system_catches() const { return {}; }
  // A system call that it doesn't know is left out.
  virtual void set_system_catches(const SystemCatches& /*wanted*/) {}
};

}  // namespace sonde
