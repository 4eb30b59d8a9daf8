// make, shells and CMake ask whether a compiler exists before they run it, so these too must find
// Sonde's nvcc in the toolkit's usual place.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/build/view.h"

namespace sonde::build {
namespace {

// Allocators call `access` as they start, and exec.cpp after a vfork, so that one needs no dlsym.
int access_in_view(int folder, const char* path, int mode, int flags) {
  if (flags == 0) return static_cast<int>(syscall(SYS_faccessat, folder, path_in_view(path), mode));
  auto* const next = reinterpret_cast<decltype(&faccessat)>(dlsym(RTLD_NEXT, "faccessat"));
  return next(folder, path_in_view(path), mode, flags);
}

}  // namespace

// The labels keep these apart from the declarations in glibc's headers.
#define SONDE_ACCESS(name, parameters, folder, flags)                                   \
  __attribute__((visibility("default"))) int stand_in_##name parameters __asm__(#name); \
  int stand_in_##name parameters {                                                      \
    return access_in_view(folder, path, mode, flags);                                   \
  }

SONDE_ACCESS(access, (const char* path, int mode), AT_FDCWD, 0)
SONDE_ACCESS(eaccess, (const char* path, int mode), AT_FDCWD, AT_EACCESS)
SONDE_ACCESS(euidaccess, (const char* path, int mode), AT_FDCWD, AT_EACCESS)
SONDE_ACCESS(faccessat, (int folder, const char* path, int mode, int flags), folder, flags)

}  // namespace sonde::build
