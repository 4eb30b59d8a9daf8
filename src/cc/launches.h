#pragma once

#include <set>
#include <string_view>

#include "cc/edits.h"
#include "cc/tokens.h"

namespace sonde::cc {

// Turns each `kernel<<<config>>>(arguments)` into the call that sonde_cpu/launch.h describes, and
// lets the runtime learn the parameters of a kernel that is launched by its address.
void rewrite_launches(const Tokens& tokens, const std::set<std::string_view>& kernel_names,
                      Edits& edits);

}  // namespace sonde::cc
