// Stops the program where a sanitizer or Fortran's library reports an error.
#pragma once

namespace sonde::agent {

// At the program's start.
void watch_sanitizers();
// After a library is loaded.
void notice_late_sanitizer();
// `caller` is the code that has called exit.
void report_if_fortran_exits(const void* caller, int status);

}  // namespace sonde::agent
