// The code that a running program is made to run, to load the agent and start it.
#pragma once

#include <array>
#include <string>

#include "base/ids.h"
#include "runtime/agent/late_start.h"

namespace sonde {

struct LoaderData {
  Address dlopen = 0;
  Address dlsym = 0;
  Address dlerror = 0;
  Address errno_location = 0;
  Address error = 0;  // what dlerror gave afterwards
  std::array<char, 32> function{};
  std::array<char, 1024> path{};
  agent::LateStart start;
};

// It can lie anywhere. `data` is where the program has the LoaderData.
std::string loader_code(Address data);
std::size_t loader_trap_offset();

}  // namespace sonde
