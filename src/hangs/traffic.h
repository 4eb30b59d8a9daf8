// The bytes that a process moves over TCP. /proc/PID/io leaves out `recv` and `send`.
#pragma once

#include <cstdint>
#include <map>

#include "base/ids.h"

namespace sonde {

class Traffic {
 public:
  // Since the last call. A connection that has come and gone between two calls is missed.
  std::uint64_t new_bytes(ProcessId process);

 private:
  std::map<std::uint64_t, std::uint64_t> by_inode_;
};

}  // namespace sonde
