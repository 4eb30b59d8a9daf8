// The last writer of each byte that kernels and copies have written, for --track-writes.
#pragma once

#include <cstddef>

#include "replay_abi.h"

namespace sonde_cpu::replay::writers {

bool is_on();

// On the launching thread, which may take the GIL.
void begin_launch(const abi::Launch& launch);
// A write of that launch.
void note(const abi::Write& write);

// Notes the rows of one copy or fill, after each has been written.
class HostWrite {
 public:
  explicit HostWrite(abi::Source::Kind kind);
  void note(const void* start, std::size_t size) const;

 private:
  const abi::Source* source_ = nullptr;
};

void note_allocation(const void* start, std::size_t size);

}  // namespace sonde_cpu::replay::writers
