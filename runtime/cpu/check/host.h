// The checks of what the host does: its own accesses, its copies, and its calls of the API.
#pragma once

#include <string>

#include "check/findings.h"
#include "check/order.h"
#include "check/shadow.h"

namespace sonde_cpu {

void check_host_access(const Access& access, Place place);
// For a fault on device memory in code that is not checked. The access may then be made again.
void report_unchecked_host_access(std::uint64_t address);
// The same for pinned memory that a copy may still be using. False if the fault was elsewhere.
bool reopen_after_fault(std::uint64_t address, bool writes);

// A copy or a fill that goes beyond a NumPy array is a fault.
void check_copy_of_array(const arena::Region& array, std::uint64_t start, std::uint64_t size,
                         bool writes);

// Work in a stream that uses whole ranges of memory. Without a check it does nothing.
class StreamWork {
 public:
  StreamWork(cudaStream_t stream, const char* what);
  StreamWork(cudaStream_t stream, const char* what, std::string origin);

  void uses(Extent extent, bool writes) const;

 private:
  order::WorkPtr work_;
};

// `limit` completes "the launch of kernel fill was refused: ".
void report_refused_launch(const char* kernel, const std::string& limit);

// Reports a second free of the same memory. Other bad pointers only get their error.
void report_bad_free(const void* pointer);

// Device memory that is still allocated at the program's end is reported, if that was asked for.
void watch_for_leak(const void* start, std::size_t size);
void forget_leak(const void* start);

}  // namespace sonde_cpu
