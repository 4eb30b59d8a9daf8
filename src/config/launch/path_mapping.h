#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

// One folder under two names.
struct PathMapping {
  std::string editor;
  std::string program;  // where it runs, or where it was built
};

// Moves `path` from one side of the longest mapping that holds it to the other side.
std::optional<std::string> map_path(const std::vector<PathMapping>& mappings, std::string_view path,
                                    std::string PathMapping::*from, std::string PathMapping::*to);

}  // namespace sonde
