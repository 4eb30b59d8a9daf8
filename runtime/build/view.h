#pragma once

namespace sonde::build {

// Null outside a debug build.
const char* sondes_path();

// The path itself, or Sonde's nvcc for the one in the toolkit's usual place.
const char* path_in_view(const char* path);

}  // namespace sonde::build
