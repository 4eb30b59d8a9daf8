// Gives compiled code a GPU's conversions of floats to integers, and its fast powers. Host code in
// the same file keeps x86's: each asks at run time whether a kernel thread is running.
#pragma once

#include <string>
#include <string_view>

#include "cc/words.h"

namespace sonde::cc {

// Makes a conversion to an integer saturate. The code must be compiled with `conversion_flag`,
// which has GCC report each value that is out of range, with its type, before it is converted.
std::string saturate_conversions(std::string_view assembly);
inline constexpr const char* conversion_flag = "-fsanitize=float-cast-overflow";
// A conversion to an unsigned type needs its report, so optimised code that has one must be
// compiled with these flags too, which keep the two together.
bool converts_to_unsigned(std::string_view assembly);
Arguments unsigned_conversion_flags();

// For --use_fast_math, which makes a kernel's `powf` its `__powf`. The flag keeps GCC from
// replacing the call.
std::string use_fast_powers(std::string assembly);
inline constexpr const char* fast_power_flag = "-fno-builtin-powf";

}  // namespace sonde::cc
