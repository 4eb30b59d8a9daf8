#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "backend/backend.h"
#include "backend/gdb/client.h"
#include "guard/guard.h"
#include "target/interrupted_calls.h"

namespace sonde::gdb {

// A live process, through gdb. gdb is shown as little as possible: it reads a module's symbols only
// when an expression needs them, and is given breakpoints as addresses.
class GdbBackend final : public Backend {
 public:
  // While it lives, gdb may call functions of the program: on one thread, and past breakpoints.
  class Calling {
   public:
    Calling(GdbBackend& backend, bool calls, ThreadId thread);
    Calling(const Calling&) = delete;
    Calling& operator=(const Calling&) = delete;
    ~Calling();

   private:
    GdbBackend& backend_;
    bool calls_;
  };

  // gdb starts up in the background.
  // A vendor's gdb gets no guard, since it must be left to release the GPU.
  explicit GdbBackend(const std::string& gdb, bool is_vendors = false,
                      const std::string& temporary_folder = {});
  // A process that is still attached is repaired, and runs on.
  ~GdbBackend() override;

  // Leaves the process halted. With `stop_on_crashes`, a fatal signal halts it too. After
  // `forget_image` there is nothing to do.
  void attach(ProcessId process, bool stop_on_crashes);
  [[nodiscard]] bool is_attached() const { return is_attached_; }
  // Called as the status becomes `replaced`. It must not use this object.
  std::function<void()> on_exec;
  // Of gdb: 13 for 13.1. Throws if it is too old to be used.
  int version();

  // For this folder, and for a GPU's device, which shares the vendor's gdb.

  Client& client() { return client_; }
  // For as long as the result lives, the guard would give the thread back the registers that it has
  // now. `call_pc` is where gdb may call a function from, or 0.
  guard::Guard::Change lend_registers(ThreadId thread, Address call_pc);
  // Has gdb go through one more halt, in which no instruction runs.
  void halt_again();
  // From now on a fatal signal halts the process, whatever `attach` was told.
  void stop_on_crashes();
  // Resumes the process with one of gdb's own stepping commands.
  void resume_by(std::string command) { run(std::move(command), false); }
  // The command that makes gdb treat fatal signals as `attach` chose.
  [[nodiscard]] std::vector<std::string> crash_handling() const;
  // What Sonde needs of a signal, with what the user has asked for.
  [[nodiscard]] std::string signal_handling(int signal, bool sonde_needs_halt) const;
  // "--thread N", for a command.
  std::string thread_option(ThreadId thread);
  // A name for a variable object, which `release_values` deletes.
  std::string new_object_name();
  // The number that gdb gave the watchpoint which it made last, if it got a debug register.
  std::optional<int> take_new_watchpoint();

  [[nodiscard]] bool can_resume() const override { return true; }
  [[nodiscard]] Status status() const override { return status_; }
  std::vector<ThreadId> threads() override;
  const ThreadRegisters& registers(ThreadId thread) override;
  std::unique_ptr<NativeFrame> frame(FramePlace place, Memory& memory,
                                     const Modules& modules) override;
  void load_symbols(Module& module, bool is_executable) override;
  // gdb 9 fails for a library that was loaded late, and under glibc 2.34 or later.
  bool finds_thread_locals() override { return version() >= 12; }
  void release_values() override;
  std::string run_command(const std::string& command) override;

  // cuda-gdb can't.
  [[nodiscard]] bool can_run_alone() const override { return can_run_alone_; }
  void resume(std::optional<ThreadId> only) override;
  void step_instruction(ThreadId thread) override;
  void interrupt() override;
  std::optional<Halt> poll_halt() override;
  Halt wait_for_halt() override;
  [[nodiscard]] int fd() const override { return client_.fd(); }
  [[nodiscard]] std::uint64_t threads_seen() const override { return threads_seen_; }
  [[nodiscard]] bool is_frozen(ThreadId thread) const override;
  void halt_at_library_changes() override;
  void forget_image() override;
  void detach() override;
  void kill() override;
  std::optional<ExitStatus> exit_status() override;
  void check_alive() const override { client_.check_alive(); }
  void check_for_unseen_death() override;
  void note_at_rest() override { guard_.arm(!is_foreground_job_); }

  std::pair<int, Address> signal_details(ThreadId thread) override;
  void set_pc(ThreadId thread, Address pc) override;
  void jump(ThreadId thread, Address pc, Address sp, std::int64_t system_call) override;
  [[nodiscard]] std::set<ThreadId> threads_to_step_over() const override { return moved_; }
  void mark_stepped_over(ThreadId thread) override { moved_.erase(thread); }
  void add_breakpoint(Address address) override;
  void remove_breakpoint(Address address) override;
  [[nodiscard]] bool has_breakpoint(Address address) const override {
    return breakpoints_.contains(address);
  }
  char byte_under_breakpoint(Address address) override;
  std::string check_condition(Address address, const std::string& condition) override;
  std::optional<int> watch_word(Address address) override;
  void enable_watchpoint(int number, bool enabled) override;
  std::optional<int> watch_number(Address address, const std::string& type,
                                  WatchAccess access) override;
  void remove_watchpoint(int number) override;
  [[nodiscard]] SystemCatches system_catches() const override { return catches_; }
  void set_system_catches(const SystemCatches& wanted) override;
  // Runs those of the user's files of pretty-printers that this gdb has not yet run.
  void load_printers();

 private:
  // A module whose symbols gdb has from `add-symbol-file`.
  struct AddedFile {
    Address start, end;
    std::shared_ptr<ElfFile> file;
  };

  struct Library {
    std::string name;
    Address start = 0;
    Address end = 0;
    std::shared_ptr<ElfFile> loaded;  // the file whose symbols gdb has read
  };
  struct Planted {
    int number = 0;
    int users = 0;
  };

  void take_record(const MiRecord& record);
  void take_stop(const MiValue& stop);
  void take_console(std::string_view text);
  std::optional<Halt> take_halt();
  Halt halt_from(const MiValue& stop);
  void read_threads(const std::string& which);
  void run(std::string command, bool alone);

  void set_registers(ThreadId thread, const ThreadRegisters& wanted);

  // gdb_transparency.cpp
  void prepare_transparency();
  void choose_visible_events(bool calling);
  void finish_interrupted_calls(const Halt& halt);
  bool take_job_signal(const Halt& halt);
  bool is_being_continued();
  bool holds_suspended();
  void set_suspended(bool suspended);

  bool is_vendors_;
  guard::Guard guard_;
  Client client_;
  bool is_attached_ = false;
  bool is_foreground_job_ = false;
  std::optional<InterruptedCalls> interrupted_calls_;
  std::string visible_events_;
  std::string call_clobbered_numbers_;
  bool is_suspended_ = false;  // by a signal that gdb has taken
  bool is_held_ = false;       // for that reason, though the status is `running`
  std::chrono::steady_clock::time_point continued_at_;
  ProcessId process_ = 0;
  Status status_ = Status::halted;
  bool awaits_stop_ = false;  // of a resume; the stop that ends one of gdb's own calls is no halt
  std::optional<ExitStatus> exit_;
  int thread_count_ = 0;
  std::uint64_t threads_seen_ = 0;
  std::chrono::steady_clock::time_point looked_for_death_at_;
  bool seen_dead_ = false;
  bool can_run_alone_ = true;
  bool locked_ = false;
  bool interrupting_ = false;
  bool calling_ = false;
  bool stop_on_crashes_ = false;
  std::vector<AddedFile> added_files_;
  bool executable_loaded_ = false;
  std::deque<MiValue> stops_;
  std::map<int, ThreadId> threads_;  // by gdb's number
  std::string register_numbers_;
  std::map<ThreadId, ThreadRegisters> registers_;
  std::set<ThreadId> moved_;
  std::map<Address, Planted> breakpoints_;
  std::optional<MiValue> new_watchpoint_;
  SystemCatches catches_;
  std::map<std::string, int> system_call_catchpoints_;
  std::size_t printer_files_loaded_ = 0;
  std::uint64_t objects_made_ = 0;
  std::uint64_t objects_deleted_ = 0;
  std::vector<Library> libraries_;
  std::vector<Descriptor> search_folders_;
};

}  // namespace sonde::gdb
