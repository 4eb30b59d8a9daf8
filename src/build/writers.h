// Runs a tool of a debug build, so that what it writes never has both its name and a recent date.
#pragma once

#include <string>

#include "build/flags.h"

namespace sonde::build {

// The entry of LD_PRELOAD that `sonde build` has added.
inline constexpr const char* library_variable = "SONDE_BUILD_LIBRARY";

// In both, `words` begin with argv[0], and the result is the tool's exit status.
int run_compiler(const std::string& path, const Words& words);
// For a tool that runtime/build/view.cpp has sent here: a compiler, a linker, `ar` or a copier.
int run_writer(const std::string& path, const Words& words);

}  // namespace sonde::build
