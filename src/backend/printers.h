// The user's files of pretty-printers for gdb. Each gdb runs them before it first shows a value.
#pragma once

#include <string>
#include <vector>

#include "backend/native_frame.h"

namespace sonde {

const std::vector<std::string>& printer_files();
// Runs the file in the frame's gdb, and keeps it for the others. Returns what to tell the user.
std::string add_printer_file(NativeFrame& frame, const std::string& path);

}  // namespace sonde
