// What `sonde cc` turns inline PTX into. Loads and stores are done here or on the user's line, so
// that they are checked; the runtime does the rest. Built programs depend on every number here.
#pragma once

#include <type_traits>

#include "barriers.h"
#include "bits.h"
#include "warp.h"

namespace sonde_cpu {
namespace ptx {

// A register of any type. A signed result is extended by its sign.
using Bits = unsigned long long;

// clang-format off
enum Opcode : unsigned char {
  op_add, op_sub, op_addc, op_subc, op_mul, op_mul24, op_mad, op_madc, op_mad24, op_fma, op_div,
  op_rem, op_min, op_max, op_rcp, op_sqrt, op_rsqrt, op_sin, op_cos, op_lg2, op_ex2, op_tanh, op_abs,
  op_neg, op_not, op_cnot, op_popc, op_clz, op_brev, op_bfind, op_and, op_or, op_xor, op_shl, op_shr,
  op_copysign, op_szext, op_bmsk, op_sad, op_bfe, op_fns, op_selp, op_slct, op_dp4a, op_dp2a, op_shf,
  op_bfi, op_lop3, op_prmt, op_testp, op_cvt, op_set, op_setp, op_shfl
};
enum Type : unsigned char {
  t_pred, t_b1, t_b8, t_b16, t_b32, t_b64, t_u4, t_u8, t_u16, t_u32, t_u64, t_s4, t_s8, t_s16, t_s32,
  t_s64, t_f16, t_bf16, t_tf32, t_f32, t_f64, t_e4m3, t_e5m2, t_f16x2, t_bf16x2, t_e4m3x2, t_e5m2x2
};
enum Modifier : unsigned char {
  m_rn, m_rz, m_rm, m_rp, m_rna, m_rni, m_rzi, m_rmi, m_rpi, m_ftz, m_sat, m_satfinite, m_relu, m_NaN,
  m_xorsign, m_lo, m_hi, m_wide, m_cc, m_shiftamt, m_l, m_clamp, m_eq, m_ne, m_lt, m_le, m_gt, m_ge,
  m_ls, m_hs, m_equ, m_neu, m_ltu, m_leu, m_gtu, m_geu, m_num, m_nan, m_and, m_or, m_xor, m_f4e,
  m_b4e, m_rc8, m_ecl, m_ecr, m_rc16, m_finite, m_infinite, m_number, m_notanumber, m_normal,
  m_subnormal, m_up, m_down, m_bfly
};
enum Special : int {
  s_laneid, s_warpid, s_nwarpid, s_smid, s_nsmid, s_gridid, s_lanemask_eq, s_lanemask_lt,
  s_lanemask_le, s_lanemask_gt, s_lanemask_ge, s_clock, s_clock_hi, s_clock64, s_globaltimer,
  s_globaltimer_lo, s_globaltimer_hi, s_dynamic_smem_size
};
enum VideoOperation : unsigned char {
  v_none, v_add, v_sub, v_avrg, v_absdiff, v_min, v_max, v_shl, v_shr, v_mad, v_eq, v_ne, v_lt, v_le,
  v_gt, v_ge
};
// clang-format on
enum Space : int { in_global, in_shared, in_local };

// An instruction's name. With one type, `to` and `from` are the same.
struct Form {
  Opcode opcode;
  Type to, from;
  Bits modifiers;  // a bit for each
};

// A video instruction, on one value or on 2 or 4 lanes of a register.
struct Video {
  // An operand's type, and its selector, as in `.b3210`: the width of a part, and the digits.
  struct Selection {
    bool is_signed;
    int width, count, digits;  // a count of 0 selects the default
  };

  VideoOperation operation, second;
  int lanes;
  Selection d, a, b;
  bool saturates, wraps, adds_one, negates_product, negates_addend;
  int scale;
};

// d = a * b + c, where a has m rows and k columns, and b has n columns.
struct Product {
  int m, n, k;
  Type d, a, b, c;
  Modifier mode;  // m_satfinite, m_xor or m_and; else m_rn
};

// A warp holds a matrix in tiles of 8 lines. In each, a lane has `run` neighbours on one line. The
// lines are rows, but for the second factor columns.
struct Position {
  int line, along;
};
constexpr Position position_of(int lane, int element, int run, int lines, int length,
                               bool is_second_factor) {
  const int tile = element / run % (lines * length / 32 / run);
  const int tiles_along = length / (4 * run);
  return {lane / 4 + 8 * (is_second_factor ? tile / tiles_along : tile % (lines / 8)),
          (lane % 4 + 4 * (is_second_factor ? tile % tiles_along : tile / (lines / 8))) * run +
              element % run};
}

struct PendingCopy {
  void* to;
  unsigned int size;
  unsigned char bytes[16];
};

}  // namespace ptx
}  // namespace sonde_cpu

extern "C" {

// For `setp`, bit 0 is the first predicate and bit 1 the second.
sonde_cpu::ptx::Bits sonde_cpu_ptx_compute(sonde_cpu::ptx::Form form, sonde_cpu::ptx::Bits a,
                                           sonde_cpu::ptx::Bits b = 0, sonde_cpu::ptx::Bits c = 0,
                                           sonde_cpu::ptx::Bits d = 0) noexcept;
sonde_cpu::ptx::Bits sonde_cpu_ptx_video(sonde_cpu::ptx::Video form, sonde_cpu::ptx::Bits a,
                                         sonde_cpu::ptx::Bits b, sonde_cpu::ptx::Bits c) noexcept;
sonde_cpu::ptx::Bits sonde_cpu_ptx_special(sonde_cpu::ptx::Special which) noexcept;

// Shared memory has addresses of 32 bits too. A misaligned address is a fault, as on a GPU.
sonde_cpu::ptx::Bits sonde_cpu_ptx_shared_offset(sonde_cpu::ptx::Bits generic) noexcept;
void* sonde_cpu_ptx_address(sonde_cpu::ptx::Bits address, bool is_shared, unsigned int alignment,
                            SONDE_CPU_HERE) noexcept;
sonde_cpu::ptx::Space sonde_cpu_ptx_space(sonde_cpu::ptx::Bits generic) noexcept;

// Bit 32 of the result says whether the source was in range.
sonde_cpu::ptx::Bits sonde_cpu_ptx_shuffle(sonde_cpu::ptx::Form form, sonde_cpu::ptx::Bits value,
                                           sonde_cpu::ptx::Bits source, sonde_cpu::ptx::Bits bounds,
                                           sonde_cpu::ptx::Bits mask, SONDE_CPU_HERE) noexcept;
// These need all 32 lanes of the warp.
void sonde_cpu_ptx_gather(sonde_cpu::ptx::Bits value, sonde_cpu::ptx::Bits* of_each_lane,
                          sonde_cpu::Place place) noexcept;
sonde_cpu::ptx::Bits sonde_cpu_ptx_transpose(sonde_cpu::ptx::Bits pair, SONDE_CPU_HERE) noexcept;
void sonde_cpu_ptx_multiply(sonde_cpu::ptx::Product product, void* d, const void* a, const void* b,
                            const void* c, SONDE_CPU_HERE) noexcept;
// `a` has half of its elements. The lanes that `selector` chooses give their places.
void sonde_cpu_ptx_multiply_sparse(sonde_cpu::ptx::Product product, void* d, const void* a,
                                   const void* b, const void* c, unsigned int metadata,
                                   int selector, SONDE_CPU_HERE) noexcept;

// One of a block's 16 barriers, for `count` threads or, if that is 0, all. Returns how many voted.
unsigned int sonde_cpu_named_barrier(unsigned int id, unsigned int count, bool waits, bool vote,
                                     SONDE_CPU_HERE) noexcept;
}

namespace sonde_cpu {

namespace ptx {

template <int width>
using Unsigned =
    std::conditional_t<width <= 16, std::conditional_t<width == 8, unsigned char, unsigned short>,
                       std::conditional_t<width == 32, unsigned int, unsigned long long>>;
template <int width, bool is_signed>
using Integer = std::conditional_t<is_signed, std::make_signed_t<Unsigned<width>>, Unsigned<width>>;

inline void begin() {}

template <class T, std::enable_if_t<std::is_integral<T>::value || std::is_enum<T>::value, int> = 0>
Bits bits_of(T value) {
  return static_cast<Bits>(value);
}
template <class T,
          std::enable_if_t<!std::is_integral<T>::value && !std::is_enum<T>::value, int> = 0>
Bits bits_of(T value) {
  return reinterpret<Unsigned<8 * sizeof value>>(value);
}

template <class T>
T value_of(Bits bits) {
  return reinterpret<T>(static_cast<Unsigned<8 * sizeof(T)>>(bits));
}

template <class T>
void assign(T& output, Bits bits) {
  output = value_of<std::remove_volatile_t<T>>(bits);
}

template <class Result, class... Parameters, class... Given>
Result call(Result (*function)(Parameters...), Given... given) {
  return function(value_of<Parameters>(given)...);
}

// For 16-bit floats and their pairs.
#define SONDE_CPU_ATOMIC_ADD(name)                                                            \
  template <class Word>                                                                       \
  Bits name(Word* address, Type type, Bits value) {                                           \
    Word old = 0;                                                                             \
    while (!__atomic_compare_exchange_n(                                                      \
        address, &old,                                                                        \
        static_cast<Word>(sonde_cpu_ptx_compute({op_add, type, type, 0}, old, value)), false, \
        __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {                                                \
    }                                                                                         \
    return old;                                                                               \
  }
SONDE_CPU_ATOMIC_ADD(atomic_add)
SONDE_CPU_ATOMIC_ADD(atomic_add_block)
#undef SONDE_CPU_ATOMIC_ADD

inline Bits pack(int width, bool is_signed, Bits high, Bits low, Bits rest) {
  const int most = (1 << (is_signed ? width - 1 : width)) - 1;
  const int least = is_signed ? -most - 1 : 0;
  for (const int value : {static_cast<int>(high), static_cast<int>(low)})
    rest = rest << width | ((value < least  ? least
                             : value > most ? most
                                            : value) &
                            ((1 << width) - 1));
  return rest & 0xffffffff;
}

}  // namespace ptx
}  // namespace sonde_cpu

#define SONDE_CPU_SPACE(name)                                            \
  inline size_t __cvta_generic_to_##name(const volatile void* pointer) { \
    return reinterpret_cast<size_t>(pointer);                            \
  }                                                                      \
  inline void* __cvta_##name##_to_generic(size_t address) {              \
    return reinterpret_cast<void*>(address);                             \
  }
SONDE_CPU_SPACE(global)
SONDE_CPU_SPACE(local)
SONDE_CPU_SPACE(constant)
#undef SONDE_CPU_SPACE

inline size_t __cvta_generic_to_shared(const volatile void* pointer) {
  return sonde_cpu_ptx_shared_offset(reinterpret_cast<size_t>(pointer));
}
inline void* __cvta_shared_to_generic(size_t address, SONDE_CPU_HERE) {
  return sonde_cpu_ptx_address(address, true, 1, sonde_cpu_place);
}
extern "C" inline unsigned int __nvvm_get_smem_pointer(void* pointer) {
  return static_cast<unsigned int>(__cvta_generic_to_shared(pointer));
}
inline unsigned int __isShared(const void* pointer) {
  return sonde_cpu_ptx_space(reinterpret_cast<size_t>(pointer)) == sonde_cpu::ptx::in_shared;
}
inline unsigned int __isLocal(const void* pointer) {
  return sonde_cpu_ptx_space(reinterpret_cast<size_t>(pointer)) == sonde_cpu::ptx::in_local;
}
inline unsigned int __isGlobal(const void* pointer) {
  return sonde_cpu_ptx_space(reinterpret_cast<size_t>(pointer)) == sonde_cpu::ptx::in_global;
}
inline void __barrier_sync(unsigned int id, SONDE_CPU_HERE) {
  sonde_cpu_named_barrier(id, 0, true, false, sonde_cpu_place);
}
inline void __barrier_sync_count(unsigned int id, unsigned int count, SONDE_CPU_HERE) {
  sonde_cpu_named_barrier(id, count, true, false, sonde_cpu_place);
}
