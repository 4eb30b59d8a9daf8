// Without -rdc each file's device code is a program of its own, so two files may each have their
// own
// `__constant__ float weights[9]` or `__device__ inline float load()`.
#pragma once

#include <vector>

#include "cc/edits.h"
#include "cc/outline.h"
#include "cc/tokens.h"

namespace sonde::cc {

// Makes such variables and functions static, unless another declaration of them would contradict
// it.
void keep_device_names_to_file(const Tokens& tokens, const std::vector<Declaration>& declarations,
                               Edits& edits);

}  // namespace sonde::cc
