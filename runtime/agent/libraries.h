// What the loader has mapped.
#pragma once

#include <cstdint>
#include <vector>

namespace sonde::agent {

// It grows whenever a library comes or goes.
unsigned long long count_library_changes();

// The start and end of the code of each library that has come since the last call. Empty if that
// isn't the whole of the change. The caller must be inside the loader, whose lock guards this.
std::vector<std::uint64_t> code_added();

}  // namespace sonde::agent
