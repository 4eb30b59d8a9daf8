#pragma once

#include <string>
#include <string_view>

namespace sonde::cc {

// The vendors compile a file twice, with and without __CUDA_ARCH__. This makes one text of the two
// preprocessed ones: device code comes from the device's pass, host code from the host's, and a
// function for both keeps both bodies and picks one as it runs.
std::string merge_passes(std::string_view host, std::string_view device);

}  // namespace sonde::cc
