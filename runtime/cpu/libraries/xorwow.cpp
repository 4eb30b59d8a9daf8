// Skips ahead in XORWOW's sequence. A step is linear in the 160 bits of its state, so 2^n steps are
// the step's matrix, squared n times.
#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "curand_kernel.h"

namespace {

constexpr int word_bits = 32;
constexpr int longest_stride = 67 + 64;
using Words = std::array<unsigned int, 5>;
using Jump = std::array<Words, std::size_t{5} * word_bits>;  // what each bit of the state becomes

Words jumped(const Jump& jump, const Words& state) {
  Words result{};
  for (std::size_t word = 0; word < state.size(); ++word) {
    for (unsigned int bits = state[word]; bits != 0; bits &= bits - 1) {
      const Words& image = jump[word * word_bits + std::countr_zero(bits)];
      for (std::size_t at = 0; at < result.size(); ++at) result[at] ^= image[at];
    }
  }
  return result;
}

std::vector<Jump> make_jumps() {
  std::vector<Jump> jumps(longest_stride);
  for (std::size_t bit = 0; bit < jumps[0].size(); ++bit) {
    curandStateXORWOW state{};
    state.v[bit / word_bits] = 1U << bit % word_bits;
    curand(&state);
    std::ranges::copy(state.v, jumps[0][bit].begin());
  }
  for (std::size_t power = 1; power < jumps.size(); ++power) {
    const Jump& half = jumps[power - 1];
    std::ranges::transform(half, jumps[power].begin(),
                           [&](const Words& image) { return jumped(half, image); });
  }
  return jumps;
}

}  // namespace

void sonde_cpu_skip_xorwow(unsigned int* words, unsigned long long count,
                           int log_of_stride) noexcept {
  if (count == 0) return;
  // Kernels may run in static destructors.
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): the C interface has no way to fail
  static const auto& jumps = *new std::vector<Jump>(make_jumps());
  Words state;
  std::copy_n(words, state.size(), state.begin());
  for (; count != 0; count &= count - 1)
    state = jumped(jumps[log_of_stride + std::countr_zero(count)], state);
  std::ranges::copy(state, words);
}
