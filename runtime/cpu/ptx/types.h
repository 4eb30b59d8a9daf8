// The values that PTX's types give to a register's bits.
#pragma once

#include "sonde_cpu/ptx.h"

namespace sonde_cpu::ptx {

__extension__ using Wide = __int128;

inline bool has(Form form, Modifier modifier) {
  return (form.modifiers >> modifier & 1) != 0;
}

inline bool is_real(Type type) {
  return type >= t_f16;
}
inline bool is_signed(Type type) {
  return type >= t_s4 && type <= t_s64;
}
inline bool is_pair(Type type) {
  return type >= t_f16x2;
}
// A pair's element, or the type itself.
Type element_of(Type type);
int width_of(Type type);

inline Bits low_bits(Bits bits, int count) {
  return count >= 64 ? bits : bits & ((Bits{1} << count) - 1);
}

Wide integer_of(Bits bits, Type type);
// The nearest value of the type.
Wide clamped(Wide value, Type type);

double real_of(Bits bits, Type type);
// Rounds once, in a mode of <fenv.h>. 8-bit floats saturate.
Bits bits_of_real(double value, Type type, int mode);

// Each is one family of `sonde_cpu_ptx_compute`.
Bits compute_integer(Form form, Bits a, Bits b, Bits c, Bits d);
Bits compute_real(Form form, Bits a, Bits b, Bits c);
Bits convert(Form form, Bits a, Bits b);
Bits compare(Form form, Bits a, Bits b, Bits c);

}  // namespace sonde_cpu::ptx
