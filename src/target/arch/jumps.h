#pragma once

#include <string>
#include <vector>

#include "base/ids.h"

namespace sonde::arch {

struct Jump {
  Address from = 0;
  Address to = 0;
  bool only_counts = false;  // the code before it does no more than step a counter and compare it
};

// The jumps in `code` that are taken if one signed number is less or greater than another.
std::vector<Jump> jumps_on_comparison(const std::string& code, Address address);

}  // namespace sonde::arch
