#pragma once

#include "values/arrays/array.h"

namespace sonde::values {

Array read_dl_tensor(const Memory& memory, Address tensor);

}  // namespace sonde::values
