// The warp matrix functions. A fragment's elements lie over the lanes as on sm_80.
#pragma once

#include "cuda_bf16.h"
#include "cuda_fp16.h"
#include "sonde_cpu/ptx.h"

namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
namespace precision {
struct tf32;
}
enum layout_t { mem_row_major, mem_col_major };

namespace detail {

template <class T>
struct Element;
#define SONDE_CPU_ELEMENT(T, Storage, name)                            \
  template <>                                                          \
  struct Element<T> {                                                  \
    using Stored = Storage;                                            \
    static constexpr sonde_cpu::ptx::Type type = sonde_cpu::ptx::name; \
  };
SONDE_CPU_ELEMENT(__half, __half, t_f16)
SONDE_CPU_ELEMENT(__nv_bfloat16, __nv_bfloat16, t_bf16)
SONDE_CPU_ELEMENT(precision::tf32, float, t_tf32)
SONDE_CPU_ELEMENT(float, float, t_f32)
SONDE_CPU_ELEMENT(double, double, t_f64)
SONDE_CPU_ELEMENT(signed char, signed char, t_s8)
SONDE_CPU_ELEMENT(unsigned char, unsigned char, t_u8)
SONDE_CPU_ELEMENT(int, int, t_s32)
#undef SONDE_CPU_ELEMENT

template <class T>
constexpr bool has_shape(int m, int n, int k, bool is_accumulator) {
  const bool is_usual = k == 16 && m * n == 256 && (m == 8 || m == 16 || m == 32);
  const bool is_tf32 = m == 16 && n == 16 && k == 8;
  const sonde_cpu::ptx::Type type = Element<T>::type;
  if (type == sonde_cpu::ptx::t_f64) return m == 8 && n == 8 && k == 4;
  if (type == sonde_cpu::ptx::t_f32) return is_accumulator && (is_usual || is_tf32);
  if (type == sonde_cpu::ptx::t_tf32) return !is_accumulator && is_tf32;
  return is_usual &&
         (type == sonde_cpu::ptx::t_f16 || is_accumulator == (type == sonde_cpu::ptx::t_s32));
}

}  // namespace detail

template <class Use, int m, int n, int k, class T, class Layout = void>
struct fragment {
  static constexpr bool is_accumulator = std::is_same<Use, accumulator>::value;
  static constexpr bool is_second = std::is_same<Use, matrix_b>::value;
  static_assert(detail::has_shape<T>(m, n, k, is_accumulator),
                "tensor cores have no fragment of this shape and type");
  using element_type = T;
  using storage_element_type = typename detail::Element<T>::Stored;

  static constexpr int lines = is_second ? n : m;
  static constexpr int length = is_accumulator ? n : k;
  // A factor of halves has 16 elements in each lane, some of them repeated.
  static constexpr int num_elements =
      std::is_same<T, __half>::value && !is_accumulator ? 16 : lines * length / 32;
  static constexpr int num_storage_elements = num_elements;

  // Where this lane's element lies in memory.
  static size_t offset(int element, unsigned int stride, bool is_row_major) {
    constexpr int run =
        is_accumulator ? 2 : (3 + sizeof(storage_element_type)) / sizeof(storage_element_type);
    const sonde_cpu::ptx::Position at = sonde_cpu::ptx::position_of(
        static_cast<int>(sonde_cpu::linear_thread() % 32), element, run, lines, length, is_second);
    return is_row_major != is_second ? size_t{stride} * at.line + at.along
                                     : size_t{stride} * at.along + at.line;
  }

  alignas(8) storage_element_type x[num_elements];
};

namespace detail {

// CUDA asks for 32 bytes, but GPUs take any matrix whose lines each start on a multiple of 16, and
// programs count on it.
inline void meet_at(const void* matrix, size_t stride, sonde_cpu::Place place) {
  sonde_cpu_ptx_address(reinterpret_cast<size_t>(matrix), false, stride % 16 == 0 ? 16 : 4, place);
  __syncwarp(~0U, place);
}

}  // namespace detail

template <class Use, int m, int n, int k, class T, class Layout>
void load_matrix_sync(fragment<Use, m, n, k, T, Layout>& to,
                      const typename detail::Element<T>::Stored* from, unsigned int stride,
                      layout_t layout = std::is_same<Layout, row_major>::value ? mem_row_major
                                                                               : mem_col_major,
                      SONDE_CPU_HERE) {
  detail::meet_at(from, stride * sizeof *from, sonde_cpu_place);
  for (int i = 0; i < to.num_elements; ++i)
    to.x[i] = from[to.offset(i, stride, layout == mem_row_major)];
  __syncwarp(~0U, sonde_cpu_place);
}

template <int m, int n, int k, class T>
void store_matrix_sync(T* to, const fragment<accumulator, m, n, k, T>& from, unsigned int stride,
                       layout_t layout, SONDE_CPU_HERE) {
  detail::meet_at(to, stride * sizeof *to, sonde_cpu_place);
  for (int i = 0; i < from.num_elements; ++i)
    to[from.offset(i, stride, layout == mem_row_major)] = from.x[i];
  __syncwarp(~0U, sonde_cpu_place);
}

template <class Use, int m, int n, int k, class T, class Layout>
void fill_fragment(fragment<Use, m, n, k, T, Layout>& to,
                   const typename detail::Element<T>::Stored& value) {
  for (auto& element : to.x) element = value;
}

template <int m, int n, int k, class D, class T, class LayoutA, class LayoutB, class C>
void mma_sync(fragment<accumulator, m, n, k, D>& d,
              const fragment<matrix_a, m, n, k, T, LayoutA>& a,
              const fragment<matrix_b, m, n, k, T, LayoutB>& b,
              const fragment<accumulator, m, n, k, C>& c, bool saturates = false, SONDE_CPU_HERE) {
  using detail::Element;
  sonde_cpu_ptx_multiply(
      {m, n, k, Element<D>::type, Element<T>::type, Element<T>::type, Element<C>::type,
       saturates ? sonde_cpu::ptx::m_satfinite : sonde_cpu::ptx::m_rn},
      d.x, a.x, b.x, c.x, sonde_cpu_place);
}

inline float __float_to_tf32(float value) {
  using namespace sonde_cpu::ptx;
  return value_of<float>(sonde_cpu_ptx_compute({op_cvt, t_tf32, t_f32, 0}, bits_of(value)));
}

}  // namespace wmma
}  // namespace nvcuda
