#pragma once

#include <cstdint>
#include <vector>

#include "target/memory.h"

namespace sonde {

// Breakpoints that Sonde writes itself, for one run. A step can need a hundred thousand, and gdb
// takes 160 ms to make a thousand. They are in memory only while the process runs.
class Traps {
 public:
  explicit Traps(Memory& memory) : memory_(memory) {}

  void plant(std::vector<Address> addresses);
  void lift();
  // Whether the last run had one there.
  [[nodiscard]] bool was_at(Address address) const;
  // Removes those that a forked child has inherited, from this run or an earlier one.
  void lift_in(Memory& child) const;

 private:
  struct Trap {
    Address address;
    std::uint8_t original;
  };

  Memory& memory_;
  std::vector<Trap> planted_;  // by address
  bool lifted_ = true;
  std::vector<Trap> ever_planted_;
};

}  // namespace sonde
