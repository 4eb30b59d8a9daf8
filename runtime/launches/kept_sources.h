// Kernels that are compiled at run time get line information, which names a copy of their source.
#pragma once

#include <cstdlib>
#include <string>

#include "runtime/launches/hooks.h"

namespace sonde::launches {

// NOLINTBEGIN(concurrency-mt-unsafe)
inline std::string kept_sources_folder() {
  const char* caches = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (caches != nullptr && *caches == '/') return std::string(caches) + "/sonde/kernels-1";
  return home != nullptr && *home == '/' ? std::string(home) + "/.cache/sonde/kernels-1" : "";
}
// NOLINTEND(concurrency-mt-unsafe)

// The two calls that NVRTC and hipRTC have alike. `caller` is an address in the calling code.
int create_program(Real& real, const void* caller, void** program, const char* source,
                   const char* name, int header_count, const char* const* headers,
                   const char* const* header_names);
int compile_program(Real& real, const void* caller, void* program, int count,
                    const char* const* options);

}  // namespace sonde::launches
