// PTX's integer, logic and shift instructions, as the ISA defines them.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "ptx/threads.h"
#include "ptx/types.h"

namespace sonde_cpu::ptx {
namespace {

__extension__ using UnsignedWide = unsigned __int128;

Bits with_carry(Form form, Bits a, Bits b) {
  const int width = width_of(form.to);
  const bool takes = form.opcode == op_addc || form.opcode == op_subc || form.opcode == op_madc;
  const bool subtracts = form.opcode == op_sub || form.opcode == op_subc;
  // A subtraction adds the complement, so it sets the flag when it does not borrow. The ISA
  // says otherwise, but GPUs do this, and it shows where a `subc` follows an `add.cc`.
  const bool carry = takes ? own_state().carry : subtracts;
  const Wide sum =
      Wide{low_bits(a, width)} + Wide{low_bits(subtracts ? ~b : b, width)} + (carry ? 1 : 0);
  if (has(form, m_cc)) own_state().carry = sum >> width != 0;
  return static_cast<Bits>(sum);
}

Bits multiply(Form form, Bits a, Bits b, Bits c) {
  const bool is_short = form.opcode == op_mul24 || form.opcode == op_mad24;
  const auto factor = [&](Bits bits) {
    return static_cast<UnsignedWide>(is_short ? integer_of(bits << 8, form.to) >> 8
                                              : integer_of(bits, form.to));
  };
  const int dropped = !has(form, m_hi) ? 0 : is_short ? 16 : width_of(form.to);
  const auto product = static_cast<Bits>(factor(a) * factor(b) >> dropped);
  if (has(form, m_wide)) return product + c;
  if (has(form, m_sat))
    return static_cast<Bits>(
        clamped(integer_of(product, form.to) + integer_of(c, form.to), form.to));
  return with_carry(form, product, c);
}

Bits permute(Form form, Bits a, Bits b, Bits c) {
  // For each mode from m_f4e on, the selector that each value of c stands for.
  constexpr std::array<std::array<Bits, 4>, 6> modes = {{{0x3210, 0x4321, 0x5432, 0x6543},
                                                         {0x5670, 0x6701, 0x7012, 0x0123},
                                                         {0x0000, 0x1111, 0x2222, 0x3333},
                                                         {0x3210, 0x3211, 0x3222, 0x3333},
                                                         {0x0000, 0x1110, 0x2210, 0x3210},
                                                         {0x1010, 0x3232, 0x1010, 0x3232}}};
  if (form.modifiers != 0) c = modes.at(std::countr_zero(form.modifiers) - m_f4e).at(c & 3);
  const Bits bytes = b << 32 | low_bits(a, 32);
  Bits result = 0;
  for (int at = 0; at < 4; ++at, c >>= 4) {
    const Bits byte = bytes >> 8 * (c & 7) & 0xff;
    result |= ((c & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * at;
  }
  return result;
}

Bits look_up(Bits a, Bits b, Bits c, Bits table) {
  Bits result = 0;
  for (int row = 0; row < 8; ++row) {
    if ((table >> row & 1) != 0)
      result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
  }
  return result;
}

Bits dot(Form form, Bits a, Bits b, Bits c) {
  const bool is_bytes = form.opcode == op_dp4a;
  const Type left = is_signed(form.to) ? (is_bytes ? t_s8 : t_s16) : (is_bytes ? t_u8 : t_u16);
  const Type right = is_signed(form.from) ? t_s8 : t_u8;
  if (has(form, m_hi)) b >>= 16;
  for (int at = 0; at < (is_bytes ? 4 : 2); ++at)
    c += static_cast<Bits>(integer_of(a >> at * width_of(left), left) *
                           integer_of(b >> at * 8, right));
  return c;
}

// `count` ones from bit `first`, of which those past bit 63 are lost.
Bits field(Bits first, Bits count) {
  return first >= 64 ? 0 : low_bits(~Bits{0}, static_cast<int>(count)) << first;
}

Bits extract(Type type, Bits a, Bits first, Bits count) {
  if (count == 0) return 0;
  const Wide shifted = integer_of(a, type) >> std::min<Bits>(first, 64);
  const int kept = static_cast<int>(std::min<Bits>(count, 64));
  const Bits bits = low_bits(static_cast<Bits>(shifted), kept);
  return is_signed(type) && (bits >> (kept - 1) & 1) != 0 ? bits | ~field(0, kept) : bits;
}

Bits compute_bits(Form form, Bits a, Bits b, Bits c, Bits d) {
  const int width = width_of(form.to);
  const Wide x = integer_of(a, form.to);
  const Bits own = low_bits(a, width);
  // What a count of 32 or more means, for the instructions that say so.
  const auto limited = [&](Bits count) {
    return has(form, m_clamp) ? std::min<Bits>(low_bits(count, 32), 32) : count & 31;
  };
  const Bits count = std::min<Bits>(low_bits(b, 32), width);
  switch (form.opcode) {
    case op_and:
      return a & b;
    case op_or:
      return a | b;
    case op_xor:
      return a ^ b;
    case op_not:
      return ~a;
    case op_cnot:
      return own == 0 ? 1 : 0;
    case op_lop3:
      return look_up(a, b, c, d);
    case op_shl:
      return static_cast<Bits>(UnsignedWide{a} << count);
    case op_shr:
      return static_cast<Bits>(x >> count);
    case op_shf:
      return has(form, m_l) ? (b << 32 | own) << limited(c) >> 32 : (b << 32 | own) >> limited(c);
    case op_popc:
      return std::popcount(own);
    case op_clz:
      return width - std::bit_width(own);
    case op_brev:
      return __brevll(own) >> (64 - width);
    case op_bfind: {
      const auto length = static_cast<int>(std::bit_width(static_cast<Bits>(x < 0 ? ~x : x)));
      return length == 0 ? ~0U : has(form, m_shiftamt) ? width - length : length - 1;
    }
    case op_fns:
      return __fns(static_cast<unsigned int>(a), b & 31, static_cast<int>(c));
    case op_bfe:
      return extract(form.to, a, b & 0xff, c & 0xff);
    case op_bfi: {
      const Bits mask = field(c & 0xff, d & 0xff);
      return mask == 0 ? b : (b & ~mask) | (a << (c & 0xff) & mask);
    }
    case op_szext:
      return extract(form.to, a, 0, limited(b));
    case op_bmsk:
      return field(limited(a), limited(b));
    default:
      return permute(form, a, b, c);
  }
}

Bits compute_any(Form form, Bits a, Bits b, Bits c, Bits d) {
  const Wide x = integer_of(a, form.to);
  const Wide y = integer_of(b, form.to);
  switch (form.opcode) {
    case op_add:
    case op_sub:
    case op_addc:
    case op_subc:
      if (!has(form, m_sat)) return with_carry(form, a, b);
      return static_cast<Bits>(clamped(form.opcode == op_add ? x + y : x - y, form.to));
    case op_mul:
    case op_mul24:
    case op_mad:
    case op_madc:
    case op_mad24:
      return multiply(form, a, b, c);
    // The ISA leaves a division by zero to the machine, and it is no fault.
    case op_div:
      return y == 0 ? ~Bits{0} : static_cast<Bits>(x / y);
    case op_rem:
      return y == 0 ? ~Bits{0} : static_cast<Bits>(x % y);
    case op_min:
      return x < y ? a : b;
    case op_max:
      return x < y ? b : a;
    case op_abs:
      return x < 0 ? -a : a;
    case op_neg:
      return -a;
    case op_sad:
      return c + static_cast<Bits>(x < y ? y - x : x - y);
    case op_dp4a:
    case op_dp2a:
      return dot(form, a, b, c);
    default:
      return compute_bits(form, a, b, c, d);
  }
}

}  // namespace

Bits compute_integer(Form form, Bits a, Bits b, Bits c, Bits d) {
  const Bits result = compute_any(form, a, b, c, d);
  if (has(form, m_wide)) return result;
  return static_cast<Bits>(integer_of(result, form.to));
}

}  // namespace sonde_cpu::ptx
