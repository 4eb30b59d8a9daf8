#pragma once

#include <string_view>

namespace sonde::cc {

// What GCC's -dP comment says of an instruction's memory operand, which it prints as
// `(mem/v:SF ADDRESS [2 a[i_3]+0 S4 A32])`.
struct RtlMemory {
  int size = 0;  // 0 if it has no operand of a known mode
  int alignment = 1;
  bool is_real = false;
  bool is_volatile = false;
  std::string_view object;  // `a[i_3]`
};

RtlMemory read_rtl_memory(std::string_view rtl);

}  // namespace sonde::cc
