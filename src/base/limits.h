#pragma once

#include <sys/resource.h>

namespace sonde {

// Each followed process takes a few descriptors. Call it once the program has started, so that the
// program keeps the limit that it was given.
inline void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace sonde
