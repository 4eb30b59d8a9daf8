// The libraries that are known to be built with AddressSanitizer or ThreadSanitizer. Those runtimes
// must be in a program from its start, long before it shows which libraries it loads.
#pragma once

#include <string>
#include <vector>

namespace sonde {

struct SanitizedBuild {
  std::string project;  // the folder that it was built or used in
  std::string library;
};

// Newest first, and only those whose file is still there. It may have been built again since.
std::vector<SanitizedBuild> sanitized_builds();
// Returns false if the record can't be written.
bool record_sanitized_build(const SanitizedBuild& build);

}  // namespace sonde
