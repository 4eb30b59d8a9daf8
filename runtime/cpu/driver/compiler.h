// Runs `sonde cc` for NVRTC and the linker, and keeps the files that a debugger must find later.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde_cpu::driver {

struct Compiled {
  std::string image;  // empty after a failure
  std::string log;
};

// Runs `sonde cc -cubin` with these arguments.
Compiled compile_module(const std::vector<std::string>& arguments);

// A path in the cache that depends on `content` alone.
std::string cached_path(std::string_view kind, std::string_view content);
// Returns what went wrong, or nothing.
std::string keep(const std::string& path, std::string_view content);

std::optional<std::string> read_file(const std::string& path);

}  // namespace sonde_cpu::driver
