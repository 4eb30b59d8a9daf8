#include "engine/lanes.h"

#include <algorithm>

#include "engine/stacks.h"

extern "C" const char __ehdr_start[], __etext[];  // the runtime's own code, from the linker

namespace sonde_cpu {

void read_path(const void* frame, const char* stack, std::vector<const char*>& path) {
  struct Frame {
    const Frame* caller;
    const char* return_address;
  };
  const auto* end = reinterpret_cast<const Frame*>(stack + Stacks::size);
  const auto* lowest = reinterpret_cast<const Frame*>(stack);
  path.clear();
  for (const auto* at = static_cast<const Frame*>(frame); at >= lowest && at <= end - 1;
       at = at->caller) {
    if (at->return_address >= __ehdr_start && at->return_address < __etext) break;
    path.push_back(at->return_address);
    lowest = at + 1;
  }
  std::ranges::reverse(path);
}

}  // namespace sonde_cpu
