// The limits on memory that the vendors' compilers enforce.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::cc {

struct DeclaredVariable {
  std::string name;
  std::string function;  // empty outside any
  std::string place;     // "a.cu:7"
};

struct DeviceMemory {
  std::vector<DeclaredVariable> shared;  // the static ones
  std::vector<DeclaredVariable> constant;
};

// Throws `SourceError` if a function and its callees have more static shared memory than
// `shared_limit`, or if the file has more constant memory than `constant_limit`.
void check_resources(std::string_view assembly, const DeviceMemory& memory,
                     std::int64_t shared_limit, std::int64_t constant_limit);

}  // namespace sonde::cc
