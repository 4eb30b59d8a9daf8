#pragma once

#include <vector>

#include "cc/edits.h"
#include "cc/outline.h"
#include "cc/tokens.h"

namespace sonde::cc {

// Rewrites the declarator [name, end) of an `extern __shared__` declaration: `name[][8]` becomes
// `(*const name)[8] = ...`, and a plain `name` a reference. `&name` and casts of `name` to a
// reference go on meaning the array.
void point_at_dynamic_memory(const Tokens& tokens, const std::vector<Declaration>& declarations,
                             std::size_t name, std::size_t end, Edits& edits);

}  // namespace sonde::cc
