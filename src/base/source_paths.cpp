#include "base/source_paths.h"

#include <strings.h>

#include <algorithm>
#include <array>

#include "base/files.h"

namespace sonde {
namespace {

SourceSearch& current_source_search() {
  static SourceSearch search;
  return search;
}

int source_search_changes = 0;

}  // namespace

bool is_fortran_source(std::string_view path) {
  constexpr std::array endings = {".f", ".for", ".ftn", ".f77", ".f90", ".f95", ".f03", ".f08"};
  const std::string ending(path.substr(std::min(path.rfind('.'), path.size())));
  return std::ranges::any_of(
      endings, [&](const char* each) { return strcasecmp(each, ending.c_str()) == 0; });
}

const SourceSearch& source_search() {
  return current_source_search();
}

void set_source_search(SourceSearch search) {
  current_source_search() = std::move(search);
  ++source_search_changes;
}

int source_search_generation() {
  return source_search_changes;
}

std::string relocated_source(const std::string& path) {
  const SourceSearch& search = source_search();
  for (const auto& [from, to] : search.substitutions) {
    if (path != from && !path.starts_with(from + "/")) continue;
    if (std::string moved = to + path.substr(from.size()); is_regular_file(moved)) return moved;
  }
  if (search.folders.empty() || !path.starts_with('/') || is_regular_file(path)) return path;
  // The longest trailing part wins, so that a/util.c is not taken for b/util.c.
  for (std::size_t slash = 0; slash != std::string::npos; slash = path.find('/', slash + 1)) {
    for (const std::string& folder : search.folders) {
      if (std::string moved = folder + path.substr(slash); is_regular_file(moved)) return moved;
    }
  }
  return path;
}

}  // namespace sonde
