#pragma once

#include <optional>

#include "inferior/inferior.h"

namespace sonde {

// The thread has just returned from the function around `address`. Nothing if that returns void.
std::optional<Value> read_return_value(Inferior& inferior, ThreadId thread, Module& module,
                                       Address address);

}  // namespace sonde
