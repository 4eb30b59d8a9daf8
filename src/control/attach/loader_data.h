// What `arch::loader_code` reads and writes as it loads the agent into a running program.
#pragma once

#include <array>
#include <cstddef>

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

// The loader has these offsets in its instructions.
static_assert(offsetof(LoaderData, error) == 32 && offsetof(LoaderData, function) == 40 &&
              offsetof(LoaderData, path) == 72 && offsetof(LoaderData, start) == 1096);

}  // namespace sonde
