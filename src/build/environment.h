#pragma once

#include <vector>

#include "build/flags.h"
#include "config/request.h"

namespace sonde::build {

// What steers a project's own build to the stand-ins, and past its caches.
std::vector<EnvironmentChange> environment_for(const Settings& settings);

}  // namespace sonde::build
