// The dumps of a process and its descendants, as one job.
#pragma once

#include <vector>

#include "hangs/dump.h"
#include "stack/stack_tree.h"

namespace sonde {

// One for each dump, with its rank. Parents must come before their children.
std::vector<ProcessStacks> stacks_of(const std::vector<Dump>& dumps);

}  // namespace sonde
