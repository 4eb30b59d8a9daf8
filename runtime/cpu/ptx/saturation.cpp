// A GPU's conversion of a float to an integer saturates. Compiled code calls `sonde_cpu_saturate`
// after each conversion. x86 converts to unsigned types with the signed instructions, so the code
// first reports each value that is out of range, with its type: see src/cc/arithmetic.h.
#include <bit>
#include <cstdint>

#include "engine/context.h"
#include "sonde_cpu/entry_points.h"
#include "sonde_cpu/rounding.h"

namespace {

// What GCC's sanitizer passes.
struct SanitizedType {
  std::uint16_t kind;
  std::uint16_t info;  // a float's width; or twice log2 of an integer's, plus 1 if it is signed
};
struct SanitizedConversion {
  const char* file;
  std::uint32_t line, column;
  const SanitizedType* from;
  const SanitizedType* to;
};

// A conversion to an unsigned type that is about to happen.
struct Overflow {
  std::uint64_t input;  // as the instruction will see it
  std::uint64_t result;
  std::uintptr_t stack;  // tells kernel threads apart; 0 once the entry is used
  bool is_wide;          // x86 converts to 64 bits
};

// An expression may test several values before it converts the first.
constexpr unsigned int most_overflows = 8;
constexpr std::uintptr_t stack_reach = 256;
constexpr std::uint64_t top_bit = std::uint64_t{1} << 63;
SONDE_CPU_PER_THREAD Overflow overflows[most_overflows];
SONDE_CPU_PER_THREAD unsigned int next_overflow;
SONDE_CPU_PER_THREAD unsigned int unused_overflows;

template <class Real, class Bits>
Overflow overflow_of(Bits bits, int width) {
  const auto value = std::bit_cast<Real>(bits);
  // Narrow integers come from 32-bit ones, on a GPU as on x86.
  if (width <= 32) {
    return {.input = bits,
            .result = sonde_cpu::to_integer<std::uint32_t>(value, FE_TOWARDZERO),
            .is_wide = width == 32};
  }
  const auto result = sonde_cpu::to_integer<std::uint64_t>(value, FE_TOWARDZERO);
  // x86 takes 2^63 off a large value, and puts the bit back afterwards.
  if (!(value >= Real(top_bit))) return {.input = bits, .result = result, .is_wide = true};
  return {.input = std::bit_cast<Bits>(value - Real(top_bit)),
          .result = result ^ top_bit,
          .is_wide = true};
}

}  // namespace

extern "C" void sonde_cpu_conversion_overflows(const SanitizedConversion* conversion,
                                               std::uint64_t bits) noexcept {
  const int width = 1 << (conversion->to->info >> 1);
  const bool is_signed = (conversion->to->info & 1) != 0;
  const int real_width = conversion->from->info;
  if (sonde_cpu_running == nullptr || is_signed || width > 64 || real_width > 64) return;
  Overflow& entry = overflows[next_overflow++ % most_overflows];
  if (entry.stack == 0) ++unused_overflows;
  entry = real_width == 32 ? overflow_of<float>(static_cast<std::uint32_t>(bits), width)
                           : overflow_of<double>(bits, width);
  entry.stack = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

// `result` holds x86's result, on the converting function's stack. `form` has 1 for a 64-bit result
// and 2 for a double. The caller has saved no register.
extern "C" __attribute__((no_caller_saved_registers, target("general-regs-only"))) void
sonde_cpu_saturate(std::uint64_t input, std::uint64_t* result, unsigned int form) noexcept {
  const bool is_wide = (form & 1) != 0;
  const bool is_double = (form & 2) != 0;
  const auto stack = reinterpret_cast<std::uintptr_t>(result);
  for (unsigned int age = 0; unused_overflows != 0 && age < most_overflows; ++age) {
    Overflow& entry = overflows[(next_overflow + age) % most_overflows];
    if (entry.input != input || entry.is_wide != is_wide ||
        entry.stack - stack + stack_reach > 2 * stack_reach)
      continue;
    *result = entry.result;
    entry.stack = 0;
    --unused_overflows;
    return;
  }
  // x86 gives the least signed value for whatever is out of range.
  if (*result != (is_wide ? top_bit : top_bit >> 32) || sonde_cpu_running == nullptr) return;
  const std::uint64_t aligned = is_double ? input : input << 32;
  const std::uint64_t infinity = is_double ? 0x7ff0000000000000 : 0x7f80000000000000;
  if ((aligned & ~top_bit) > infinity) {
    if (form == 0) *result = 0;
  } else if ((aligned & top_bit) == 0) {
    --*result;
  }
}
