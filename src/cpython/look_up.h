#pragma once

#include <string_view>

#include "cpython/objects.h"

namespace sonde::cpython {

// The object that a path such as `a.b[0]["k"]` leads to in a frame. 0 unless that is certain
// without running code.
Address follow_path(Objects& objects, Address frame, std::string_view path);

}  // namespace sonde::cpython
