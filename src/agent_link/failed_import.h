#pragma once

#include <string>

#include "runtime/agent/protocol.h"

namespace sonde {

// Why an import failed, and what to do about it. Empty if Python's own message says it all.
std::string explain(const agent::FailedImport& failure);

}  // namespace sonde
