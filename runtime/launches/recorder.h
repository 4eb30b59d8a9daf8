#pragma once

#include "runtime/launches/log.h"

namespace sonde::launches {

// A launch gives only a handle, so its name is noted when the program obtains it.
void name_handle(const void* handle, const char* name);
const char* name_of(const void* handle);

// Whether a step is looking for the next kernel.
bool is_following();

// Lasts as long as the launch call does.
class Recording {
 public:
  explicit Recording(Record record);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

 private:
  std::uint64_t serial_ = 0;  // 0 in a launch function that another has called
};

}  // namespace sonde::launches
