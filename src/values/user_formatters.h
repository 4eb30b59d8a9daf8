// Formatters that users write, in files: see docs/data.md.
#pragma once

#include <string>

#include "values/formatter.h"

namespace sonde::values {

// Adds the file's formatters, in place of any earlier ones for the same types, and returns how many
// it has. A malformed file throws, and adds nothing.
std::size_t load_formatters(const std::string& path);

bool has_user_formatter(const Type& type);
Contents by_user_formatter(const Object& object);

}  // namespace sonde::values
