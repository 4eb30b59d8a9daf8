#pragma once

#include <string_view>

#include "cpython/objects.h"

namespace sonde::cpython {

// The object that a path such as `a.b[0]["k"]` leads to in a frame. 0 unless that is certain
// without running code.
// `is_certain` is cleared if the name is a global that an outer function's variable may hide.
Address follow_path(Objects& objects, Address frame, std::string_view path, bool& is_certain);

}  // namespace sonde::cpython
