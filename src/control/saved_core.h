// The cores that Sonde saves. Each has a note that says what the program had stopped for.
//
// The note's owner is "Sonde" and its type is the format's version, 1. It holds fields with a NUL
// between them: the thread, the reason, the description, a count of exceptions, and any kernel
// thread as "LAUNCH X,Y,Z X,Y,Z"; the text of each exception; and then the address, function, file,
// line and exception of each Python frame that an exception had left. The exception is -1 for the
// frames that the stop itself shows.
#pragma once

#include <optional>
#include <string>

#include "inferior/inferior.h"
#include "inferior/stop_info.h"
#include "target/core_file.h"

namespace sonde {

void save_core(Inferior& inferior, const StopInfo& stop, const std::string& path);

// Nothing if Sonde didn't save the core. The reason is `pause` for any stop but a failure.
std::optional<StopInfo> saved_stop(const CoreFile& core, Inferior& inferior);

}  // namespace sonde
