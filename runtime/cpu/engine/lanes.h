// Sets of a warp's lanes, and how far each lane has come.
#pragma once

#include <bit>
#include <vector>

#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {

template <class Visit>
void for_each_lane(Lanes lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

// The return addresses from the kernel inwards, by the frame pointers on a fiber's stack.
void read_path(const void* frame, const char* stack, std::vector<const char*>& path);

// Unoptimised code lies in source order, so the lanes with the least path are furthest behind.
template <class ReadPath>
Lanes with_least_path(Lanes candidates, ReadPath read) {
  std::vector<const char*> least;
  std::vector<const char*> path;
  Lanes lanes = 0;
  for_each_lane(candidates, [&](int lane) {
    read(lane, path);
    if (lanes == 0 || path < least) {
      least.swap(path);
      lanes = Lanes{1} << lane;
    } else if (path == least) {
      lanes |= Lanes{1} << lane;
    }
  });
  return lanes;
}

}  // namespace sonde_cpu
