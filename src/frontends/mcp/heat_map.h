#pragma once

#include <string>

#include "frontends/mcp/transport.h"

namespace sonde::mcp {

// The map of what `$picture` gives, as a PNG file. Empty if the array is.
std::string heat_map_png(const Json& picture);

}  // namespace sonde::mcp
