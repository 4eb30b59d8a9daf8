// Which vector registers a hook has to keep. Saving them is most of what a switch between kernel
// threads costs, and after a barrier none holds a value.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace sonde::cc {

// Stands for the state that only XSAVE keeps: wider registers, masks, or x87's.
inline constexpr std::int64_t all_vector_state = 32;

// For each line of one function, how many xmm registers, counted from xmm0, may hold a value just
// before it. The function's callers have nothing in any.
std::vector<std::int64_t> vectors_in_use(std::span<const std::string_view> function);

}  // namespace sonde::cc
