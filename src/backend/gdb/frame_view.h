#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "backend/gdb/gdb_backend.h"
#include "target/memory.h"
#include "target/unwinder.h"

namespace sonde::gdb {

// A frame, as gdb is made to see it.
//
// gdb can't unwind through libraries whose symbols it hasn't read, nor find a kernel thread that is
// parked. So for any frame but a thread's innermost, the thread borrows that frame's registers for
// the length of one batch of commands.
class FrameView {
 public:
  FrameView(GdbBackend& backend, Memory& memory, FramePlace place)
      : backend_(backend), memory_(memory), place_(std::move(place)) {}

  [[nodiscard]] const FramePlace& place() const { return place_; }
  // To put after a command's name: "--thread 1 --frame 0".
  std::string options();
  // With `may_change`, the commands may call functions and assign.
  std::vector<Answer> run(const std::vector<std::string>& commands, bool may_change);

 private:
  struct Loan {
    std::string name;
    std::uint64_t lent = 0;
    std::uint64_t own = 0;
    Address home = 0;  // where the frame keeps it, if it is not in the register
  };

  std::vector<Loan> loans(bool for_calls);
  bool can_write_vectors();
  [[nodiscard]] bool can_call() const;

  GdbBackend& backend_;
  Memory& memory_;
  FramePlace place_;
};

}  // namespace sonde::gdb
