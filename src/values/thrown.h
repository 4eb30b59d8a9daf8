#pragma once

#include <string>
#include <vector>

#include "target/memory.h"

namespace sonde::values {

struct Thrown {
  std::vector<std::string> types;  // its own, and then its bases
  std::string message;             // empty where only a call of what() could tell
};

// From the first two arguments of __cxa_throw.
Thrown read_thrown(const Memory& memory, Address object, Address type_info);

}  // namespace sonde::values
