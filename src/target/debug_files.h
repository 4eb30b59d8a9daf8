// Finds debug information that has been moved out of its executable or library.
#pragma once

#include <string>
#include <vector>

struct Elf;

namespace sonde {

// The bytes of the file's build id. Empty if it has none.
std::string build_id_of(Elf* elf);

// Where on this machine it may be, by build id and by debug link. None need exist.
std::vector<std::string> debug_file_candidates(Elf* elf, const std::string& path);
// Whether `debug_file` was split from this very build.
bool belongs_to(Elf* debug_file, Elf* elf);

// Asks the servers of DEBUGINFOD_URLS, which can take long. Empty if that isn't set, or none has
// it.
std::string download_debug_file(Elf* elf);

}  // namespace sonde
