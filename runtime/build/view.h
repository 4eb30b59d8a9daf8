#pragma once

namespace sonde::build {

// Null outside a debug build.
const char* sondes_path();

}  // namespace sonde::build
