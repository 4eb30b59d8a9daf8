#include "ptx/types.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "sonde_cpu/byte_float.h"
#include "sonde_cpu/short_float.h"

namespace sonde_cpu::ptx {

Type element_of(Type type) {
  constexpr std::array elements = {t_f16, t_bf16, t_e4m3, t_e5m2};
  return is_pair(type) ? elements.at(type - t_f16x2) : type;
}

int width_of(Type type) {
  constexpr std::array widths = {1,  1,  8,  16, 32, 64, 4,  8, 16, 32, 64, 4,  8, 16,
                                 32, 64, 16, 16, 32, 32, 64, 8, 8,  32, 32, 16, 16};
  return widths.at(type);
}

Wide integer_of(Bits bits, Type type) {
  const int spare = 64 - width_of(type);
  return is_signed(type) ? Wide{static_cast<std::int64_t>(bits << spare) >> spare}
                         : Wide{bits << spare >> spare};
}

Wide clamped(Wide value, Type type) {
  const Wide end = Wide{1} << (width_of(type) - (is_signed(type) ? 1 : 0));
  return std::clamp<Wide>(value, is_signed(type) ? -end : 0, end - 1);
}

double real_of(Bits bits, Type type) {
  const auto word = static_cast<std::uint32_t>(low_bits(bits, width_of(type)));
  switch (type) {
    case t_f16:
      return ShortFloat<10>::decode(word);
    case t_bf16:
      return ShortFloat<7>::decode(word);
    case t_e4m3:
      return ByteFloat{3}.decode(word);
    case t_e5m2:
      return ByteFloat{2}.decode(word);
    case t_tf32:
      return std::bit_cast<float>(word & 0xffffe000);
    case t_f32:
      return std::bit_cast<float>(word);
    default:
      return std::bit_cast<double>(bits);
  }
}

Bits bits_of_real(double value, Type type, int mode) {
  constexpr Bits canonical_nan = 0x7fffffff;
  switch (type) {
    case t_f16:
      return ShortFloat<10>::encode(value, mode);
    case t_bf16:
      return ShortFloat<7>::encode(value, mode);
    case t_e4m3:
      return ByteFloat{3}.encode(value, true);
    case t_e5m2:
      return ByteFloat{2}.encode(value, true);
    case t_f64:
      return std::bit_cast<Bits>(value);
    default:
      if (isnan(value)) return canonical_nan;
      return std::bit_cast<std::uint32_t>(rounded(
          mode, [](double wide, double, double) { return static_cast<float>(wide); }, value));
  }
}

}  // namespace sonde_cpu::ptx

using namespace sonde_cpu::ptx;

Bits sonde_cpu_ptx_compute(Form form, Bits a, Bits b, Bits c, Bits d) noexcept {
  switch (form.opcode) {
    case op_cvt:
      return convert(form, a, b);
    case op_set:
    case op_setp:
      return compare(form, a, b, c);
    case op_selp:
      return (c & 1) != 0 ? a : b;
    case op_slct: {
      const Form test = {op_setp, form.from, form.from, form.modifiers | 1ULL << m_ge};
      return (compare(test, c, 0, 0) & 1) != 0 ? a : b;
    }
    default:
      return is_real(form.to) ? compute_real(form, a, b, c) : compute_integer(form, a, b, c, d);
  }
}
