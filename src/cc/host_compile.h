#pragma once

#include "cc/invocation.h"

namespace sonde::cc {

// `sonde cc --host COMPILER ARG...`: runs the command as it is, except that g++'s compilation of
// one C++ file goes through the cache of precompiled headers. Throws `ToolFailure`.
void run_host_compiler(const Arguments& command);

}  // namespace sonde::cc
