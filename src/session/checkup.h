// Whether this machine has what a session needs. A check that throws `Error` has failed.
#pragma once

#include <string>

namespace sonde {

struct Checkup {
  enum class Verdict { ok, note, failed };
  Verdict verdict;
  std::string text;
};

Checkup check_gdb();
Checkup check_ptrace();
Checkup check_cores();
Checkup check_library(const std::string& path);
Checkup check_cuda();
Checkup check_rocm();

}  // namespace sonde
