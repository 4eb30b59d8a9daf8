#pragma once

#include <string>
#include <vector>

namespace sonde::cli {

// `sonde doctor`. Returns 0, or 1 if something that Sonde needs is wrong.
int doctor(const std::vector<std::string>& arguments);

}  // namespace sonde::cli
