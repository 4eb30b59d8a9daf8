#pragma once

#include <string>

#include "debug_abi.h"
#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {

__attribute__((format(printf, 1, 2))) std::string format(const char* pattern, ...);

std::string describe(abi::Dim3 index);  // "(7,0,0)"
std::string describe(Place place);      // "scan.cu:12"

}  // namespace sonde_cpu
