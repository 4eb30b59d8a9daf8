#include "model/kernel.h"

#include <fmt/format.h>

#include <string_view>

#include "base/error.h"

namespace sonde {
namespace {

void check_axes(std::string_view what, const Coordinates& index, const Coordinates& size) {
  if (index[0] < size[0] && index[1] < size[1] && index[2] < size[2]) return;
  throw Error(ErrorCode::usage, fmt::format("this launch has no {} {}", what, to_string(index)),
              fmt::format("The last is {}.", to_string({size[0] - 1, size[1] - 1, size[2] - 1})));
}

}  // namespace

std::string to_string(const Coordinates& coordinates) {
  return fmt::format("({},{},{})", coordinates[0], coordinates[1], coordinates[2]);
}

void check_within_launch(const KernelThread& thread) {
  check_axes("block", thread.block, thread.launch.grid);
  check_axes("thread", thread.thread, thread.launch.block);
}

}  // namespace sonde
