// Source files: their languages, and where the user says that those which have moved are now.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sonde {

bool is_fortran_source(std::string_view path);

struct SourceSearch {
  std::vector<std::string> folders;                                // gdb's `directory`
  std::vector<std::pair<std::string, std::string>> substitutions;  // gdb's `substitute-path`
};

const SourceSearch& source_search();
void set_source_search(SourceSearch search);
// Goes up with each change, so that what was concluded from a path can be dropped.
int source_search_generation();

// The file that stands for a path in the debug information, or else that path.
std::string relocated_source(const std::string& path);

}  // namespace sonde
