#pragma once

#include "runtime/launches/log.h"

namespace sonde::launches {

// A launch gives only a handle, so its name is noted when the program obtains it.
void name_handle(const void* handle, const char* name);
const char* name_of(const void* handle);

// Whether a launch should last until its kernel ends: a step is looking for the next kernel, or
// compute-sanitizer is checking each.
bool is_following();

struct Call {
  const void* kernel = nullptr;  // null for a graph
  Size grid{};
  Size block{};
  std::uintptr_t stream = 0;
};

// Lasts as long as the launch call does.
class Recording {
 public:
  Recording(const Call& call, bool followed);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  // The kernel has ended in an error.
  void report_failure(int status) const;

 private:
  std::uint64_t serial_ = 0;  // 0 in a launch function that another has called
};

}  // namespace sonde::launches
