// Build tools compile copies of the user's sources in folders that are gone afterwards.
#pragma once

#include <string>

namespace sonde {

// Where the originals are. By default, Sonde's own working folder, or Bazel's workspace.
void set_workspace(std::string folder);

// The original of a source that pip or Bazel has compiled, or else `path` as it is.
std::string source_in_workspace(std::string path);
// The same for a Python file, which Bazel links into a program's runfiles.
std::string script_in_workspace(std::string path);

}  // namespace sonde
