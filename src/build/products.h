// The objects, libraries and executables in a project's folders. runtime/build/dates.h says how
// those of debug and normal builds are kept apart.
#pragma once

#include <cstdint>
#include <ctime>
#include <set>
#include <string>
#include <vector>

#include "build/flags.h"

namespace sonde::build {

// Never 0. Debug products of other settings count as normal ones.
long tag_for(const Settings& settings);
void set_date(const std::string& path, timespec date);
// Gives a file that has just been written the date of a debug product.
void date_as_debug(const std::string& path, long tag);

// The products under `folder` that were written since `start`.
std::vector<std::string> products_since(const std::string& folder, timespec start);
// The folders under these that have a file of that name.
std::vector<std::string> folders_with(std::string_view name, const std::set<std::string>& folders);
// The libraries under `folder` that have one of these names and were written since `start`.
std::vector<std::string> copies_in(const std::string& folder, const std::vector<std::string>& names,
                                   std::int64_t start_seconds);

// Sonde 0.1.0 changed dates on disk, and kept the true ones in its cache. This puts right what it
// has left under these folders, and returns the files that got their own dates back.
std::vector<std::string> repair_recorded_dates(const std::set<std::string>& folders);

// Whether it has a section of line tables. An archive has if any of its members has.
bool has_line_tables(const std::string& path);

// Whether the file has these bytes anywhere.
bool file_contains(const std::string& path, std::string_view bytes);

}  // namespace sonde::build
