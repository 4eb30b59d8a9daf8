#pragma once

#include <string>
#include <vector>

namespace sonde::cli {

// Runs what the words after `sonde` ask for, reports any failure, and returns the exit status.
int dispatch(const std::vector<std::string>& words) noexcept;

}  // namespace sonde::cli
