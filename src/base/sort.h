#pragma once

#include <algorithm>
#include <vector>

namespace sonde {

// Sorts a list that is made of a few sorted ones in linear time, and any other as usual.
template <class T>
void sort_runs(std::vector<T>& items) {
  constexpr int most_runs = 8;
  auto end = std::is_sorted_until(items.begin(), items.end());
  for (int run = 1; run < most_runs && end != items.end(); ++run) {
    const auto middle = end;
    end = std::is_sorted_until(middle, items.end());
    std::inplace_merge(items.begin(), middle, end);
  }
  if (end != items.end()) std::stable_sort(items.begin(), items.end());
}

}  // namespace sonde
