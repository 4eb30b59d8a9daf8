#include "runtime/agent/libraries.h"

#include <link.h>

#include <span>
#include <utility>

namespace sonde::agent {
namespace {

constexpr std::uint64_t page_mask = 0xfff;

struct Census {
  unsigned long long added = 0;
  unsigned long long removed = 0;
  std::size_t libraries = 0;
};

constinit Census last_census;

}  // namespace

unsigned long long count_library_changes() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* result) {
        *static_cast<unsigned long long*>(result) = info->dlpi_adds + info->dlpi_subs;
        return 1;
      },
      &count);
  return count;
}

std::vector<std::uint64_t> code_added() {
  struct Walk {
    Census census;
    std::vector<std::uint64_t> code;
  } walk;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* data) {
        auto& [census, code] = *static_cast<Walk*>(data);
        census = {info->dlpi_adds, info->dlpi_subs, census.libraries + 1};
        if (census.libraries <= last_census.libraries) return 0;
        for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
          const std::uint64_t start = info->dlpi_addr + segment.p_vaddr;
          code.push_back(start & ~page_mask);
          code.push_back((start + segment.p_memsz + page_mask) & ~page_mask);
        }
        return 0;
      },
      &walk);
  const Census before = std::exchange(last_census, walk.census);
  // The counts cover every namespace, and the walk only one.
  const std::size_t found = walk.census.libraries - before.libraries;
  const bool is_whole = before.libraries > 0 && walk.census.removed == before.removed &&
                        walk.census.added - before.added == found && walk.code.size() == 2 * found;
  if (!is_whole) walk.code.clear();
  return std::move(walk.code);
}

}  // namespace sonde::agent
