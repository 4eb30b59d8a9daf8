#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace sonde::cc {

// A frame of the form that GCC gives unoptimised code, which can grow at its low end.
struct GrowableFrame {
  struct Exit {
    std::size_t start;                     // the epilogue's first line
    std::optional<std::size_t> first_pop;  // nothing if it ends with `leave`
  };

  std::size_t allocation;  // the line that moves rsp
  std::int64_t saved;      // bytes of registers that are pushed after rbp
  std::int64_t size;       // below them
  std::vector<Exit> exits;
};

std::optional<GrowableFrame> growable_frame_of(std::span<const std::string_view> function);

}  // namespace sonde::cc
