// Skips ahead in MRG32k3a's sequence. A step of each of its two recurrences is a matrix, so 2^n
// steps are that matrix, squared n times.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "curand_kernel.h"

namespace {

using Triple = std::array<unsigned int, 3>;
using Step = std::array<Triple, 3>;  // what each of the state's words becomes

Triple stepped(const Step& step, const Triple& state, std::uint64_t modulus) {
  Triple result{};
  for (std::size_t word = 0; word < 3; ++word) {
    for (std::size_t at = 0; at < 3; ++at)
      result[at] = (result[at] + std::uint64_t{state[word]} * step[word][at]) % modulus;
  }
  return result;
}

std::vector<Step> make_steps(std::size_t recurrence) {
  std::vector<Step> steps(127 + 64);
  for (std::size_t word = 0; word < 3; ++word) {
    curandStateMRG32k3a state{};
    state.s[3 * recurrence + word] = 1;
    curand(&state);
    std::copy_n(state.s + 3 * recurrence, 3, steps[0][word].begin());
  }
  for (std::size_t power = 1; power < steps.size(); ++power) {
    const Step& half = steps[power - 1];
    std::ranges::transform(half, steps[power].begin(), [&](const Triple& image) {
      return stepped(half, image, sonde_cpu::mrg_moduli[recurrence]);
    });
  }
  return steps;
}

}  // namespace

void sonde_cpu_skip_mrg(unsigned int* words, unsigned long long count, int log_of_stride) noexcept {
  // Kernels may run in static destructors.
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): the C interface has no way to fail
  static const auto& steps = *new std::array<std::vector<Step>, 2>{make_steps(0), make_steps(1)};
  for (std::size_t recurrence = 0; recurrence < 2; ++recurrence, words += 3) {
    Triple state = {words[0], words[1], words[2]};
    for (unsigned long long left = count; left != 0; left &= left - 1) {
      state = stepped(steps[recurrence][log_of_stride + std::countr_zero(left)], state,
                      sonde_cpu::mrg_moduli[recurrence]);
    }
    std::ranges::copy(state, words);
  }
}
