// PTX's floating-point instructions, conversions and comparisons. An instruction that the ISA lets
// be approximate gives the accurate result.
#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "ptx/types.h"
#include "sonde_cpu/short_float.h"

namespace sonde_cpu::ptx {
namespace {

int rounding_of(Form form) {
  if (has(form, m_rz) || has(form, m_rzi)) return FE_TOWARDZERO;
  if (has(form, m_rm) || has(form, m_rmi)) return FE_DOWNWARD;
  return has(form, m_rp) || has(form, m_rpi) ? FE_UPWARD : FE_TONEAREST;
}

double least_normal(Type type) {
  return type == t_f64 ? DBL_MIN : type == t_f16 ? 0x1p-14 : FLT_MIN;
}

// `.ftz` in a conversion is for single precision only.
double read(Form form, Bits bits, Type type) {
  const double value = real_of(bits, type);
  const bool flushes = has(form, m_ftz) && (form.opcode != op_cvt || type == t_f32);
  return flushes && std::abs(value) < least_normal(type) ? std::copysign(0, value) : value;
}

Bits write(Form form, double value, Type type) {
  if (has(form, m_sat)) value = value > 0 ? std::min(value, 1.0) : 0;
  if (has(form, m_relu) && std::signbit(value) && !std::isnan(value)) value = 0;
  Bits bits = bits_of_real(value, type, rounding_of(form));
  if (has(form, m_satfinite) && std::isinf(real_of(bits, type))) --bits;
  return has(form, m_ftz) ? bits_of_real(read(form, bits, type), type, FE_TONEAREST) : bits;
}

template <class T>
T arithmetic(Opcode opcode, T a, T b, T c) {
  switch (opcode) {
    case op_add:
      return a + b;
    case op_sub:
      return a - b;
    case op_mul:
      return a * b;
    case op_div:
      return a / b;
    case op_rcp:
      return 1 / a;
    case op_sqrt:
      return std::sqrt(a);
    default:
      return std::fma(a, b, c);
  }
}

// The result in the type's own precision or, for 16 bits, one that rounds to it.
double exact(Form form, double a, double b, double c) {
  const auto in_precision = [&](auto x, auto y, auto z) {
    return arithmetic(form.opcode, x, y, z);
  };
  if (form.to == t_f64) return rounded(rounding_of(form), in_precision, a, b, c);
  if (form.to == t_f32) {
    return rounded(rounding_of(form), in_precision, static_cast<float>(a), static_cast<float>(b),
                   static_cast<float>(c));
  }
  return form.opcode == op_fma ? odd_sum(a * b, c) : in_precision(a, b, c);
}

double extreme(Form form, double a, double b) {
  const double sign = std::signbit(a) != std::signbit(b) ? -1 : 1;
  if (has(form, m_xorsign)) {
    a = std::abs(a);
    b = std::abs(b);
  }
  const bool is_less = a < b || (a == b && std::signbit(a));
  double result = is_less == (form.opcode == op_min) ? a : b;
  if (std::isunordered(a, b)) result = has(form, m_NaN) ? NAN : std::isnan(a) ? b : a;
  return has(form, m_xorsign) ? sign * result : result;
}

double value_of_instruction(Form form, double a, double b, double c) {
  switch (form.opcode) {
    case op_min:
    case op_max:
      return extreme(form, a, b);
    case op_abs:
      return std::abs(a);
    case op_neg:
      return -a;
    case op_copysign:
      return std::copysign(b, a);
    case op_rsqrt:
      return 1 / std::sqrt(a);
    case op_sin:
      return std::sin(a);
    case op_cos:
      return std::cos(a);
    case op_lg2:
      return std::log2(a);
    case op_ex2:
      return std::exp2(a);
    case op_tanh:
      return std::tanh(a);
    default:
      return exact(form, a, b, c);
  }
}

// Zero counts as normal.
bool has_property(Form form, double value) {
  const bool is_subnormal = value != 0 && std::abs(value) < least_normal(form.to);
  if (has(form, m_finite)) return std::isfinite(value);
  if (has(form, m_infinite)) return std::isinf(value);
  if (has(form, m_normal)) return std::isfinite(value) && !is_subnormal;
  return has(form, m_subnormal) ? is_subnormal : std::isnan(value) == has(form, m_notanumber);
}

double whole(double value, int mode) {
  if (mode == FE_TONEAREST) return std::nearbyint(value);
  if (mode == FE_TOWARDZERO) return std::trunc(value);
  return mode == FE_UPWARD ? std::ceil(value) : std::floor(value);
}

Bits convert_integer(Form form, Wide value) {
  if (!is_real(form.to)) {
    const auto bits = static_cast<Bits>(has(form, m_sat) ? clamped(value, form.to) : value);
    return static_cast<Bits>(integer_of(bits, form.to));
  }
  const auto narrow = [](long double wide, long double, long double) {
    return static_cast<double>(wide);
  };
  if (form.to == t_f64)
    return write(form, rounded(rounding_of(form), narrow, static_cast<long double>(value)), t_f64);
  return write(form,
               value < 0 ? widen(static_cast<long long>(value)) : widen(static_cast<Bits>(value)),
               form.to);
}

Bits convert_one(Form form, Bits bits) {
  if (!is_real(form.from)) return convert_integer(form, integer_of(bits, form.from));
  double value = read(form, bits, form.from);
  if (has(form, m_rni) || has(form, m_rzi) || has(form, m_rmi) || has(form, m_rpi))
    value = whole(value, rounding_of(form));
  if (form.to == t_tf32) {
    const Bits rounded_away = (bits + 0x1000) & 0xffffe000;
    if (std::isnan(value)) return 0x7fffe000;
    const bool overflows = has(form, m_satfinite) && std::isinf(real_of(rounded_away, t_f32));
    return overflows ? rounded_away - 0x2000 : rounded_away;
  }
  if (is_real(form.to)) return write(form, value, form.to);
  if (!std::isnan(value))
    return static_cast<Bits>(
        clamped(static_cast<Wide>(std::clamp(value, -0x1p65, 0x1p65)), form.to));
  const int width = width_of(form.to);
  const bool is_wide = form.from == t_f64 || width == 64;
  return is_wide ? static_cast<Bits>(integer_of(Bits{1} << (width - 1), form.to)) : 0;
}

// Each outcome of comparing two numbers, and the tests that it passes.
constexpr Bits passing(std::initializer_list<Modifier> tests) {
  Bits mask = 0;
  for (const Modifier test : tests) mask |= Bits{1} << test;
  return mask;
}
constexpr Bits if_less = passing({m_ne, m_lt, m_le, m_lo, m_ls, m_neu, m_ltu, m_leu, m_num});
constexpr Bits if_equal = passing({m_eq, m_le, m_ge, m_ls, m_hs, m_equ, m_leu, m_geu, m_num});
constexpr Bits if_greater = passing({m_ne, m_gt, m_ge, m_hi, m_hs, m_neu, m_gtu, m_geu, m_num});
constexpr Bits if_unordered = passing({m_equ, m_neu, m_ltu, m_leu, m_gtu, m_geu, m_nan});

bool passes(Form form, Bits a, Bits b) {
  const auto outcome = [](auto x, auto y) {
    return x < y ? if_less : x == y ? if_equal : x > y ? if_greater : if_unordered;
  };
  const Type type = element_of(form.from);
  return (form.modifiers & (is_real(type) ? outcome(read(form, a, type), read(form, b, type))
                                          : outcome(integer_of(a, type), integer_of(b, type)))) !=
         0;
}

}  // namespace

Bits compute_real(Form form, Bits a, Bits b, Bits c) {
  const Type type = element_of(form.to);
  if (form.opcode == op_testp) return has_property(form, real_of(a, type)) ? 1 : 0;
  const auto one = [&](int shift) {
    return write(form,
                 value_of_instruction(form, read(form, a >> shift, type),
                                      read(form, b >> shift, type), read(form, c >> shift, type)),
                 type);
  };
  return is_pair(form.to) ? one(16) << 16 | one(0) : one(0);
}

// Of two sources, the first goes to the upper half.
Bits convert(Form form, Bits a, Bits b) {
  if (!is_pair(form.to)) return convert_one(form, a);
  const Form one = {op_cvt, element_of(form.to), element_of(form.from), form.modifiers};
  const Bits high = is_pair(form.from) ? a >> width_of(one.from) : a;
  const Bits low = is_pair(form.from) ? a : b;
  return convert_one(one, high) << width_of(one.to) | convert_one(one, low);
}

Bits compare(Form form, Bits a, Bits b, Bits c) {
  const auto combined = [&](bool test) -> Bits {
    const bool other = (c & 1) != 0;
    if (has(form, m_and)) return test && other ? 1 : 0;
    if (has(form, m_or)) return test || other ? 1 : 0;
    return test != (has(form, m_xor) && other) ? 1 : 0;
  };
  const bool test = passes(form, a, b);
  const Bits first = combined(test);
  const Bits second = combined(is_pair(form.from) ? passes(form, a >> 16, b >> 16) : !test);
  if (form.opcode == op_setp) return second << 1 | first;
  const Bits truth = is_real(form.to) ? bits_of_real(1, element_of(form.to), FE_TONEAREST)
                                      : low_bits(~Bits{0}, is_pair(form.from) ? 16 : 32);
  return first * truth | (is_pair(form.from) ? second * truth << 16 : 0);
}

}  // namespace sonde_cpu::ptx
