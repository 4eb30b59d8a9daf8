// Keeps a process whole if its gdb or Sonde is killed, also in the middle of a command.
//
// When a tracer dies, the kernel lets every thread go at once: just past a trap, with borrowed
// registers, into breakpoints. So gdb holds one end of a pipe, the tripwire, whose closing sends
// the process a SIGSTOP. A dying process closes its files before it releases its tracees. A small
// program of its own, the guard, then attaches and repairs the process. If Sonde dies instead, the
// guard kills gdb and does the same.
#pragma once

#include <memory>

#include "base/descriptor.h"
#include "guard/journal.h"

namespace sonde::guard {

class Guard {
 public:
  // While one lives, the guard would give the thread these registers.
  class [[nodiscard]] Change {
   public:
    Change(Guard& guard, const RegisterChange& change);
    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;
    ~Change();

   private:
    Guard& guard_;
    bool was_armed_;
    int exceptions_;
  };

  Guard();
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() { dismiss(); }

  // gdb must inherit this, and must have only one thread whenever the tripwire is armed.
  [[nodiscard]] int gdbs_end() const { return tripwire_.writer.get(); }
  // Before gdb attaches. With a `link` of -1 no guard is started, and only `await_repair` repairs.
  void protect(ProcessId process, ProcessId gdb, int link);
  // The program's parent sees the SIGSTOP, so it is kept for the moments that need it.
  void arm(bool armed);
  void note_suspended(bool suspended) { journal_->is_suspended = suspended; }
  // Once gdb has died.
  void await_repair();
  // The process needs no more protection, and gdb may be killed.
  void dismiss();

 private:
  Pipe tripwire_ = make_pipe();
  Descriptor lifeline_;
  Descriptor journal_file_;
  std::shared_ptr<Journal> journal_;
  ProcessId guard_ = 0;
  bool is_protecting_ = false;
  bool is_armed_ = false;
};

}  // namespace sonde::guard
