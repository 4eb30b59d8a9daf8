#pragma once

namespace sonde::agent {

// Whether the executable is one such as `cp`, in which the agent would have nothing to do: it has
// no debug information, and can neither start a program nor load a library. It doesn't allocate.
bool is_plain_tool(const char* path);

}  // namespace sonde::agent
