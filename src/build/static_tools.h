// A statically linked build tool can't load runtime/build/view.cpp. So a tracer gives the results
// of its `stat` calls the dates of that view.
#pragma once

#include <string>

#include "build/flags.h"

namespace sonde::build {

// This process becomes the tool, and keeps its id, parent and signals. `words` begin with argv[0].
[[noreturn]] void become_static_tool(const std::string& path, Words words);

}  // namespace sonde::build
