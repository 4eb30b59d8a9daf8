#pragma once

#include "runtime/launches/handles.h"
#include "runtime/launches/log.h"

namespace sonde::launches {

// Whether a launch should last until its kernel ends: a step is looking for the next kernel, or
// compute-sanitizer is checking each.
bool is_following();

struct Call {
  const void* kernel = nullptr;  // null for a graph
  Size grid{};
  Size block{};
  std::uintptr_t stream = 0;
  void** arguments = nullptr;
  HandleKind kind = HandleKind::cuda;
  std::uint64_t context = 0;
};

// Returns the wait's number, for `note_wait` if it succeeds.
std::uint64_t begin_wait();
void note_wait(std::uint64_t number, std::uint64_t context, std::uint64_t stream);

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
