#pragma once

#include <string_view>
#include <vector>

#include "runtime/cpu/debug_abi.h"
#include "target/modules.h"

namespace sonde {

// The steps by which the runtime decides a condition at a pad, with no `end`. It covers C's
// arithmetic, comparisons, casts and logic on variables, members and elements. None for the rest,
// such as calls, which Sonde then evaluates at each hit.
std::vector<sonde_cpu::abi::Step> compile_condition(Module& module, Address pad,
                                                    std::string_view condition);

}  // namespace sonde
