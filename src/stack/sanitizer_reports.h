#pragma once

#include <string>
#include <string_view>

#include "stack/user_code.h"

namespace sonde {

// Each is FILE:LINE, or empty if it is unknown.
struct BlockHistory {
  std::string allocated;
  std::string freed;
};

// A few lines from a report of AddressSanitizer or ThreadSanitizer: the fault, the memory, and for
// each stack but the guilty one, the user's place in it.
std::string summarize_sanitizer_report(std::string_view report, const BlockHistory& in_python,
                                       const Modules& modules, UserCode& user_code);

}  // namespace sonde
