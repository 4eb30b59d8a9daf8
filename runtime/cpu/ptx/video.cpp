// PTX's video instructions.
#include <algorithm>
#include <cstdint>

#include "ptx/types.h"

namespace sonde_cpu::ptx {
namespace {

Wide part_of(Bits bits, int index, int width, bool is_signed) {
  const Bits part = low_bits(bits >> index * width % 64, width);
  return is_signed && part >> (width - 1) != 0 ? Wide{part} - (Wide{1} << width) : Wide{part};
}

Wide selected(Bits bits, const Video::Selection& selection) {
  return part_of(bits, selection.digits, selection.count == 0 ? 32 : selection.width,
                 selection.is_signed);
}

Wide saturated(Wide value, int width, bool is_signed) {
  const Wide most = (Wide{1} << (is_signed ? width - 1 : width)) - 1;
  return std::clamp(value, is_signed ? -most - 1 : 0, most);
}

Bits merged(Bits into, Wide value, int index, int width) {
  const Bits mask = low_bits(~Bits{0}, width) << index * width % 64;
  return (into & ~mask) | (static_cast<Bits>(value) << index * width % 64 & mask);
}

Wide operate(VideoOperation operation, Wide a, Wide b) {
  // clang-format off
  switch (operation) {
    case v_add: return a + b;
    case v_sub: return a - b;
    case v_avrg: return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
    case v_absdiff: return a > b ? a - b : b - a;
    case v_min: return std::min(a, b);
    case v_max: return std::max(a, b);
    case v_shl: return a * (Wide{1} << b);
    case v_shr: return a >> b;
    case v_eq: return a == b ? 1 : 0;
    case v_ne: return a != b ? 1 : 0;
    case v_lt: return a < b ? 1 : 0;
    case v_le: return a <= b ? 1 : 0;
    case v_gt: return a > b ? 1 : 0;
    case v_ge: return a >= b ? 1 : 0;
    default: return a;
  }
  // clang-format on
}

Bits multiply_and_add(const Video& form, Wide product, Bits c) {
  const bool is_signed =
      form.a.is_signed || form.b.is_signed || form.negates_product || form.negates_addend;
  const Wide addend = part_of(c, 0, 32, is_signed);
  const Wide sum = ((form.negates_product ? -product : product) +
                    (form.negates_addend ? -addend : addend) + (form.adds_one ? 1 : 0)) >>
                   form.scale;
  return static_cast<Bits>(form.saturates ? saturated(sum, 32, is_signed) : sum);
}

Bits on_one_value(const Video& form, Bits a, Bits b, Bits c) {
  const Wide left = selected(a, form.a);
  Wide right = selected(b, form.b);
  if (form.operation == v_mad) return multiply_and_add(form, left * right, c);
  if (form.operation == v_shl || form.operation == v_shr)
    right = form.wraps ? right & 31 : std::clamp<Wide>(right, 0, 32);
  const int width = form.d.count == 0 ? 32 : form.d.width;
  Wide value = operate(form.operation, left, right);
  if (form.saturates) value = saturated(value, width, form.d.is_signed);
  value = operate(form.second, value, part_of(c, 0, 32, form.d.is_signed));
  return merged(c, value, form.d.digits, width);
}

// A source's digits, from the last, choose each lane's part of the pair b:a. The destination's name
// the lanes that count.
Bits on_lanes(const Video& form, Bits a, Bits b, Bits c) {
  const int width = 32 / form.lanes;
  const auto source = [&](const Video::Selection& selection, int lane, int usual) {
    const int index = selection.count == 0 ? usual : selection.digits >> 4 * lane & 7;
    return part_of(b << 32 | low_bits(a, 32), index, width, selection.is_signed);
  };
  Bits d = c;
  for (int at = 0; at < (form.d.count == 0 ? form.lanes : form.d.count); ++at) {
    const int lane = form.d.count == 0 ? at : form.d.digits >> 4 * at & 3;
    Wide value = operate(form.operation, source(form.a, lane, lane),
                         source(form.b, lane, form.lanes + lane));
    if (form.saturates) value = saturated(value, width, form.d.is_signed);
    d = form.second == v_add ? d + static_cast<Bits>(value) : merged(d, value, lane, width);
  }
  return d;
}

}  // namespace
}  // namespace sonde_cpu::ptx

using namespace sonde_cpu::ptx;

Bits sonde_cpu_ptx_video(Video form, Bits a, Bits b, Bits c) noexcept {
  return low_bits(form.lanes == 1 ? on_one_value(form, a, b, c) : on_lanes(form, a, b, c), 32);
}
