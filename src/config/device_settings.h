#pragma once

#include <vector>

#include "config/request.h"

namespace sonde {

// The variables through which GPU runtimes and kernel compilers hear what the request asks of them.
std::vector<EnvironmentChange> device_settings(const Request& request);

}  // namespace sonde
