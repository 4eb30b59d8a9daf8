// The matrix instructions of inline PTX that are done in the user's module.
#pragma once

#include "ptx.h"

namespace sonde_cpu {
namespace ptx {

// mma's m8n8k4 on halves. Lanes 4i to 4i + 3, and those 16 above them, make one 8 by 8 product.
inline void multiply_in_eights(unsigned int* d, Type d_type, const unsigned int* a,
                               bool is_a_by_rows, const unsigned int* b, bool is_b_by_rows,
                               const unsigned int* c, Type c_type, SONDE_CPU_HERE) {
  Bits all_a[32], all_b[32], all_c[4][32];
  const auto both = [](const unsigned int* words) { return Bits{words[1]} << 32 | words[0]; };
  sonde_cpu_ptx_gather(both(a), all_a, sonde_cpu_place);
  sonde_cpu_ptx_gather(both(b), all_b, sonde_cpu_place);
  for (int pair = 0; pair < (c_type == t_f32 ? 4 : 2); ++pair)
    sonde_cpu_ptx_gather(both(c + 2 * pair), all_c[pair], sonde_cpu_place);
  const int lane = linear_thread() % 32;
  const auto holder = [&](int line, int within) { return (lane & 12) + line / 4 * 16 + within; };
  const auto widened = [](Bits halves, int index) {
    return sonde_cpu_ptx_compute({op_cvt, t_f32, t_f16, 0}, halves >> 16 * index & 0xffff);
  };
  // A line is a row of A or a column of B. A lane holds one whole, or one step of four.
  const auto factor = [&](const Bits* all, bool holds_line, int line, int step) {
    return holds_line ? widened(all[holder(line, line % 4)], step)
                      : widened(all[holder(line, step)], line % 4);
  };
  for (int i = 0; i < 8; ++i) {
    const int row = lane / 16 * 4 + (d_type == t_f32 ? (lane & 1) + (i & 2) : lane % 4);
    const int column = d_type == t_f32 ? (i & 5) + (lane & 2) : i;
    const int at = (column & 5) + (row & 2);
    Bits sum =
        c_type == t_f32
            ? all_c[at / 2][holder(row, (row & 1) + (column & 2))] >> at % 2 * 32 & 0xffffffff
            : widened(all_c[column / 4][holder(row, row % 4)], column % 4);
    for (int step = 0; step < 4; ++step) {
      sum = sonde_cpu_ptx_compute({op_fma, t_f32, t_f32, 0}, factor(all_a, is_a_by_rows, row, step),
                                  factor(all_b, !is_b_by_rows, column, step), sum);
    }
    if (d_type == t_f32) {
      d[i] = static_cast<unsigned int>(sum);
    } else {
      const auto half =
          static_cast<unsigned int>(sonde_cpu_ptx_compute({op_cvt, t_f16, t_f32, 0}, sum) & 0xffff);
      d[i / 2] = i % 2 == 0 ? half : d[i / 2] | half << 16;
    }
  }
}

// Lanes 8i to 8i + 7 give the rows of matrix i. No lane goes on until all have read.
inline void load_matrices(unsigned int* parts, int count, Bits row, bool is_shared,
                          bool is_transposed, SONDE_CPU_HERE) {
  Bits rows[32];
  sonde_cpu_ptx_gather(row, rows, sonde_cpu_place);
  const unsigned int lane = linear_thread() % 32;
  for (int matrix = 0; matrix < count; ++matrix) {
    parts[matrix] = 0;
    for (unsigned int half = 0; half < 2; ++half) {
      const unsigned int along = lane % 4 * 2 + half;
      const auto* values = static_cast<const unsigned short*>(sonde_cpu_ptx_address(
          rows[8 * matrix + (is_transposed ? along : lane / 4)], is_shared, 16, sonde_cpu_place));
      parts[matrix] |= static_cast<unsigned int>(values[is_transposed ? lane / 4 : along])
                       << 16 * half;
    }
  }
  __syncwarp(~0U, sonde_cpu_place);
}

struct FragmentShape {
  int lines, length, width;
  bool is_factor, is_second_factor, is_along_lines;
};

// wmma.load and wmma.store. Elements of under 8 bits lie along the lines, so they move as bytes.
inline void move_fragment(bool stores, void* registers, int size, FragmentShape shape, void* matrix,
                          unsigned int stride, SONDE_CPU_HERE) {
  const int run = !shape.is_factor ? 2 : shape.width < 32 ? 32 / shape.width : 1;
  const int step = (shape.width + 7) / 8;
  __syncwarp(~0U, sonde_cpu_place);
  for (int byte = 0; byte < size; byte += step) {
    const Position at = position_of(static_cast<int>(linear_thread() % 32), byte * 8 / shape.width,
                                    run, shape.lines, shape.length, shape.is_second_factor);
    const size_t index = shape.is_along_lines ? size_t{stride} * at.line + at.along
                                              : size_t{stride} * at.along + at.line;
    char* const far = static_cast<char*>(matrix) + index * shape.width / 8;
    char* const near = static_cast<char*>(registers) + byte;
    __builtin_memcpy(stores ? far : near, stores ? near : far, step);
  }
  __syncwarp(~0U, sonde_cpu_place);
}

}  // namespace ptx
}  // namespace sonde_cpu
