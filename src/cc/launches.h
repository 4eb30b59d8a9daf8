#pragma once

#include <set>
#include <stdexcept>
#include <string_view>

#include "cc/edits.h"
#include "cc/tokens.h"

namespace sonde::cc {

// A mistake in the user's source. `what()` is "file:line: error: ...", as a compiler prints it.
class SourceError : public std::runtime_error {
 public:
  SourceError(const Tokens& tokens, std::size_t token, std::string_view message);
};

// Turns each `kernel<<<config>>>(arguments)` into the call that sonde_cpu/launch.h describes, and
// lets the runtime learn the parameters of a kernel that is launched by its address.
void rewrite_launches(const Tokens& tokens, const std::set<std::string_view>& kernel_names,
                      Edits& edits);

}  // namespace sonde::cc
