#include "config/launch/path_mapping.h"

#include <algorithm>
#include <cctype>

namespace sonde {
namespace {

std::string_view without_last_slash(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

}  // namespace

std::optional<std::string> map_path(const std::vector<PathMapping>& mappings, std::string_view path,
                                    std::string PathMapping::*from, std::string PathMapping::*to) {
  // The editor may be on Windows.
  const auto is_windows = [](std::string_view name) { return name.substr(0, 2).ends_with(':'); };
  const auto with_slashes = [&](std::string name) {
    if (!is_windows(name)) return name;
    std::ranges::replace(name, '\\', '/');
    name[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(name[0])));
    return name;
  };
  const std::string plain = with_slashes(std::string(path));
  std::optional<std::string> mapped;
  std::size_t longest = 0;
  for (const PathMapping& mapping : mappings) {
    const std::string root(without_last_slash(with_slashes(mapping.*from)));
    if (!(plain + "/").starts_with(root + "/") || plain.empty()) continue;
    if (mapped && root.size() <= longest) continue;
    longest = root.size();
    mapped = std::string(without_last_slash(with_slashes(mapping.*to))) + plain.substr(longest);
    if (is_windows(*mapped)) std::ranges::replace(*mapped, '/', '\\');
  }
  return mapped;
}

}  // namespace sonde
