// A launch gives only a handle. This is what the recorder knows of the kernel behind each.
#pragma once

#include <span>

#include "runtime/launches/log.h"

namespace sonde::launches {

enum class HandleKind {
  cuda,          // a CUfunction or a CUkernel
  hip_function,  // from a module
  hip_stub,      // the address of the kernel's host function
};

// What these point to is never freed, because records point to it too.
struct KernelFacts {
  const char* name = nullptr;
  std::span<const Parameter> parameters;
};

// For when the program obtains a handle.
void name_handle(const void* handle, const char* name);
const char* name_of(const void* handle);

// The driver is asked once for each handle, for what the recorder has not seen.
KernelFacts facts_of(const void* handle, HandleKind kind);

}  // namespace sonde::launches
