#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "backend/gdb/client.h"
#include "base/ids.h"
#include "target/modules.h"
#include "target/registers.h"

namespace sonde::gdb {

// Why every thread has stopped.
struct Halt {
  enum class Kind {
    interrupted,
    breakpoint,  // one of gdb's
    trap,        // an int3 that gdb didn't plant; the pc is just past it
    watchpoint,
    stepped,
    signal,
    ended,  // the process, or the only thread that was running
  };
  Kind kind = Kind::interrupted;
  ThreadId thread = 0;
  int number = 0;  // of the watchpoint or the signal
  std::string old_value;
  std::string new_value;
};

// Run control of one process, through gdb. gdb is shown as little as possible: it reads a module's
// symbols only when an expression needs them, and is given breakpoints as addresses.
class Tracer {
 public:
  // While it lives, gdb may call functions of the program: on one thread, and past breakpoints.
  class Calling {
   public:
    Calling(Tracer& tracer, bool calls, ThreadId thread);
    Calling(const Calling&) = delete;
    Calling& operator=(const Calling&) = delete;
    ~Calling();

   private:
    Tracer& tracer_;
    bool calls_;
  };

  // gdb starts up in the background.
  explicit Tracer(const std::string& gdb);

  Client& client() { return client_; }
  // Of gdb: 13 for 13.1. Throws if it is too old to be used.
  int version();
  // The command that makes gdb treat fatal signals as `attach` chose.
  [[nodiscard]] std::string crash_handling() const;

  // Leaves the process halted. With `stop_on_crashes`, a fatal signal halts it too.
  void attach(ProcessId process, bool stop_on_crashes);
  void detach();
  // An exec then holds the process and calls `on_exec`. Until `forget_image`, waiting for a halt
  // throws ErrorCode::program_gone.
  void catch_exec(std::function<void()> on_exec);
  [[nodiscard]] bool has_replaced_image() const { return replaced_; }
  // The process stays halted, and `attach` then has nothing to do.
  void forget_image();
  [[nodiscard]] bool is_running() const { return running_; }
  [[nodiscard]] std::uint64_t threads_seen() const { return threads_seen_; }
  [[nodiscard]] bool has_ended() const { return ended_; }
  // gdb can miss the death of threads that it hasn't resumed. It then waits for ever, and keeps the
  // end from the process's parent, so it is ended too. Call this now and then.
  void check_for_unseen_death();

  // cuda-gdb can't.
  [[nodiscard]] bool can_run_alone() const { return can_run_alone_; }
  // With `only`, every other thread stays frozen, if gdb can do that.
  void resume(std::optional<ThreadId> only = std::nullopt);
  void step_instruction(ThreadId thread);
  // With one of gdb's own stepping commands.
  void resume_by(std::string command) { run(std::move(command), false); }
  // Asks for a halt. Another may come first, and then this one comes later.
  void interrupt();
  std::optional<Halt> take_halt();
  Halt wait_for_halt();

  // The rest need a halted process.

  const ThreadRegisters& registers(ThreadId thread);
  // The si_code and si_addr of the signal that halted the thread.
  std::pair<int, Address> signal_details(ThreadId thread);
  void set_pc(ThreadId thread, Address pc);
  void jump(ThreadId thread, Address pc, Address sp, std::int64_t system_call);
  // The threads that gdb can't be trusted to step over a breakpoint at their pc: it was set since
  // they last ran, or they hit the breakpoint and there are other threads.
  [[nodiscard]] std::set<ThreadId> threads_to_settle() const { return moved_; }
  void mark_settled(ThreadId thread) { moved_.erase(thread); }

  // Each address counts its users.
  void add_breakpoint(Address address);
  void remove_breakpoint(Address address);
  [[nodiscard]] bool has_breakpoint(Address address) const {
    return breakpoints_.contains(address);
  }
  // Of the eight bytes at `address`. Nothing if the processor has no debug register left.
  std::optional<int> watch_word(Address address);
  // The number that gdb gave the watchpoint which it made last, if it got a debug register.
  std::optional<int> take_new_watchpoint();
  void remove_watchpoint(int number);

  void load_symbols(Module& module, bool is_executable);
  // "--thread N", for a command.
  std::string thread_option(ThreadId thread);

 private:
  struct Library {
    std::string name;
    Address start = 0;
    bool loaded = false;
  };
  struct Planted {
    int number = 0;
    int users = 0;
  };

  void take_record(const MiRecord& record);
  Halt halt_from(const MiValue& stop);
  void read_threads(const std::string& which);
  void run(std::string command, bool alone);

  Client client_;
  ProcessId process_ = 0;
  int thread_count_ = 0;
  std::uint64_t threads_seen_ = 0;  // those that have ended too
  bool running_ = false;
  bool ended_ = false;
  bool replaced_ = false;
  std::chrono::steady_clock::time_point looked_for_death_at_;
  bool seen_dead_ = false;
  bool can_run_alone_ = true;
  bool locked_ = false;
  bool interrupting_ = false;
  bool calling_ = false;
  bool stop_on_crashes_ = false;
  std::set<std::string> debug_files_added_;
  bool executable_loaded_ = false;
  std::deque<MiValue> stops_;
  std::map<int, ThreadId> threads_;  // by gdb's number
  std::string register_numbers_;
  std::map<ThreadId, ThreadRegisters> registers_;
  std::set<ThreadId> moved_;
  std::map<Address, Planted> breakpoints_;
  std::optional<MiValue> new_watchpoint_;
  std::vector<Library> libraries_;
  std::vector<Descriptor> search_folders_;
};

}  // namespace sonde::gdb
