// PTX's instructions of a whole warp: shuffles, and the tensor cores' matrices.
#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "engine/text.h"
#include "ptx/threads.h"
#include "ptx/types.h"

namespace sonde_cpu::ptx {
namespace {

constexpr int lanes = 32;
constexpr Lanes all_lanes = 0xffffffff;

// Each lane brings a T. The first to run after they have met calls `work` with all of them.
template <class T, class Work>
void with_whole_warp(T& mine, WarpOperation meeting, Place place, Work work) {
  const auto first = static_cast<int>(linear_thread() / lanes * lanes);
  own_state().meeting = &mine;
  sonde_cpu_warp(meeting, all_lanes, 1, 0, place);
  if (own_state().meeting == nullptr) return;
  std::array<T*, lanes> all{};
  for (int lane = 0; lane < lanes; ++lane) {
    all[lane] = static_cast<T*>(std::exchange(state_of(first + lane).meeting, nullptr));
    if (all[lane] != nullptr) continue;
    fail(cudaErrorIllegalInstruction,
         format("a matrix instruction needs all 32 lanes of its warp, and lane %d is not there",
                lane)
             .c_str(),
         place);
  }
  work(all);
}

struct Fragments {
  void* d;
  const void* a;
  const void* b;
  const void* c;
  unsigned int metadata = 0;
  int selector = -1;  // of the lanes that have metadata, if `a` is sparse
};

Bits element_at(const void* data, int index, int width) {
  Bits bits = 0;
  std::memcpy(&bits, static_cast<const char*>(data) + index * width / 8, (width + 7) / 8);
  return low_bits(bits >> index * width % 8, width);
}

// A double holds every element and, for the integer types, every sum exactly.
std::vector<double> assemble(const std::array<Fragments*, lanes>& all,
                             const void* Fragments::*which, Type type, int lines, int length) {
  const int width = width_of(type);
  const int run = which == &Fragments::c ? 2 : std::max(32 / width, 1);
  std::vector<double> matrix(static_cast<std::size_t>(lines) * length);
  for (int lane = 0; lane < lanes; ++lane) {
    for (int index = 0; index < lines * length / lanes; ++index) {
      const Position at = position_of(lane, index, run, lines, length, which == &Fragments::b);
      const Bits bits = element_at(all[lane]->*which, index, width);
      matrix[at.line * length + at.along] =
          is_real(type) ? real_of(bits, type) : static_cast<double>(integer_of(bits, type));
    }
  }
  return matrix;
}

// A sparse row is in chunks of four units, of which two are given. Each chunk has four bits of
// metadata, which are those two's places. A unit is half a tf32, two 4-bit integers, or an element.
std::vector<double> expand(const std::array<Fragments*, lanes>& all, Type type, int m, int k) {
  const std::vector<double> given = assemble(all, &Fragments::a, type, m, k / 2);
  const int width = width_of(type);
  const int unit = std::clamp(width, 8, 16);
  const int chunks = k * width / unit / 4;
  std::vector<double> matrix(2 * given.size());
  for (int row = 0; row < m; ++row) {
    for (int at = 0; at < k / 2; ++at) {
      const int kept = at * width / unit;
      const int chunk = kept / 2;
      // A lane has four chunks of two rows if units have 16 bits, and else eight of one row.
      const int holder = unit == 16 ? chunk / 4 : chunk / 8 * 2 + row / 8;
      const int nibble = unit == 16 ? chunk % 4 + row / 8 * 4 : chunk % 8;
      const int lane = row % 8 * 4 + (all[0]->selector * (chunks / 4) + holder) % 4;
      const int place = static_cast<int>(all[lane]->metadata >> (4 * nibble + kept % 2 * 2) & 3);
      const int column = (4 * chunk + place) * unit / width + (width < unit ? at % 2 : 0);
      matrix[row * k + column] = given[row * k / 2 + at];
    }
  }
  return matrix;
}

void multiply(const Product& product, const std::array<Fragments*, lanes>& all) {
  const auto [m, n, k, d_type, a_type, b_type, c_type, mode] = product;
  const std::vector<double> a = all[0]->selector >= 0 ? expand(all, a_type, m, k)
                                                      : assemble(all, &Fragments::a, a_type, m, k);
  const std::vector<double> b = assemble(all, &Fragments::b, b_type, n, k);
  const std::vector<double> c = assemble(all, &Fragments::c, c_type, m, n);
  const std::size_t size = width_of(d_type) / 8;
  for (int lane = 0; lane < lanes; ++lane) {
    for (int index = 0; index < m * n / lanes; ++index) {
      const auto [row, column] = position_of(lane, index, 2, m, n, false);
      double sum = c[row * n + column];
      for (int step = 0; step < k; ++step) {
        const double x = a[row * k + step];
        const double y = b[column * k + step];
        if (mode == m_xor) {
          sum += x != y ? 1 : 0;
        } else {
          sum = d_type == t_f64 ? std::fma(x, y, sum) : sum + x * y;
        }
      }
      const Wide whole = is_real(d_type) ? 0 : static_cast<Wide>(sum);
      const Bits bits =
          is_real(d_type) ? bits_of_real(sum, d_type, FE_TONEAREST)
                          : static_cast<Bits>(mode == m_satfinite ? clamped(whole, d_type) : whole);
      std::memcpy(static_cast<char*>(all[lane]->d) + index * size, &bits, size);
    }
  }
}

}  // namespace
}  // namespace sonde_cpu::ptx

using namespace sonde_cpu;
using namespace sonde_cpu::ptx;

Bits sonde_cpu_ptx_shuffle(Form form, Bits value, Bits source, Bits bounds, Bits mask,
                           Place place) noexcept {
  const auto lane = static_cast<int>(linear_thread() % lanes);
  const auto amount = static_cast<int>(source % lanes);
  const auto segment = static_cast<int>((bounds >> 8) % lanes);
  const int limit = (lane & segment) | (static_cast<int>(bounds % lanes) & ~segment);
  int from = (lane & segment) | (amount & ~segment);
  if (has(form, m_up)) from = lane - amount;
  if (has(form, m_down)) from = lane + amount;
  if (has(form, m_bfly)) from = lane ^ amount;
  const bool is_in_range = has(form, m_up) ? from >= limit : from <= limit;
  return Bits{is_in_range} << 32 | sonde_cpu_warp(WarpOperation::shuffle, low_bits(mask, lanes),
                                                  low_bits(value, 32), is_in_range ? from : lane,
                                                  place);
}

void sonde_cpu_ptx_gather(Bits value, Bits* of_each_lane, Place place) noexcept {
  std::pair mine(value, of_each_lane);
  with_whole_warp(mine, WarpOperation::sync, place, [](const auto& all) {
    for (auto* reader : all) {
      for (int lane = 0; lane < lanes; ++lane) reader->second[lane] = all[lane]->first;
    }
  });
}

Bits sonde_cpu_ptx_transpose(Bits pair, Place place) noexcept {
  std::array<Bits, lanes> all{};
  sonde_cpu_ptx_gather(pair, all.data(), place);
  const unsigned int column = linear_thread() % lanes / 4;
  const unsigned int row = linear_thread() % 4 * 2;
  const auto at = [&](unsigned int of) {
    return all[4 * of + column / 2] >> column % 2 * 16 & 0xffff;
  };
  return at(row + 1) << 16 | at(row);
}

// It touches no memory, so it orders none: the lanes meet as for a vote.
void sonde_cpu_ptx_multiply(Product product, void* d, const void* a, const void* b, const void* c,
                            Place place) noexcept {
  sonde_cpu_ptx_multiply_sparse(product, d, a, b, c, 0, -1, place);
}

void sonde_cpu_ptx_multiply_sparse(Product product, void* d, const void* a, const void* b,
                                   const void* c, unsigned int metadata, int selector,
                                   Place place) noexcept {
  Fragments mine = {d, a, b, c, metadata, selector};
  with_whole_warp(mine, WarpOperation::ballot, place,
                  [&](const auto& all) { multiply(product, all); });
}
