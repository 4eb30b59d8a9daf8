#pragma once

#include <set>
#include <string_view>

#include "cc/edits.h"
#include "cc/tokens.h"

namespace sonde::cc {

// Turns each `kernel<<<config>>>(arguments)` into the call that sonde_cpu/launch.h describes, and
// lets the runtime learn the parameters of a kernel that is launched by its address. Without
// `probes_templates`, a launch of `kernel<...>` goes without the kernel's address and parameters.
void rewrite_launches(const Tokens& tokens, const std::set<std::string_view>& kernel_names,
                      bool probes_templates, Edits& edits);

}  // namespace sonde::cc
