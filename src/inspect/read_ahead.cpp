#include "inspect/read_ahead.h"

#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <vector>

#include "base/error.h"

namespace sonde {

void read_ahead(values::Shown& shown) {
  constexpr std::size_t most_values = 1000;
  std::size_t room = most_values;
  for (std::deque<values::Shown*> waiting = {&shown}; !waiting.empty(); waiting.pop_front()) {
    values::Shown& parent = *waiting.front();
    parent.array.reset();
    parent.object.reset();
    if (parent.child_count == 0) continue;
    const std::size_t wanted = std::min(parent.child_count, room);
    const auto children = std::make_shared<std::vector<values::Shown>>();
    if (wanted > 0) *children = parent.children(0, wanted);
    room -= std::min(room, children->size());
    for (values::Shown& child : *children) waiting.push_back(&child);
    const bool is_whole = wanted == parent.child_count;
    parent.children = [children, is_whole](std::size_t start, std::size_t count) {
      if (start >= children->size() && !is_whole) {
        throw Error(ErrorCode::evaluation, "the call's result was destroyed before this was read",
                    "Evaluate the part that you want, as in f()[2000].");
      }
      start = std::min(start, children->size());
      const auto first = children->begin() + static_cast<std::ptrdiff_t>(start);
      return std::vector<values::Shown>(
          first, first + static_cast<std::ptrdiff_t>(std::min(count, children->size() - start)));
    };
  }
}

}  // namespace sonde
