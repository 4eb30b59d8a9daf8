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

// What the conformance checks of a device need.
struct DeviceTools {
  std::string device;    // "cpu", "cuda" or "rocm"
  std::string compiler;  // empty for the CPU device, whose compiler is Sonde
  std::string gdb;
};

// `device` is as the option. Throws if a tool is missing, and says how to get it.
DeviceTools find_device_tools(const std::string& device);

}  // namespace sonde
