// Makes a Debuggee of a process that has no gdb, or of a core.
#pragma once

#include <memory>
#include <optional>

#include "session/debuggee.h"
#include "session/dump/dump.h"
#include "target/core_file.h"

namespace sonde {

// Sets `Debuggee::frozen`. A thread that is not in `images` gets what /proc tells of it.
void take_registers(Debuggee& debuggee, const ThreadImages& images);

struct OpenCore {
  OpenCore(const CoreRequest& request, UserCode& user_code);

  CoreFile* file = nullptr;  // the debuggee's memory
  std::unique_ptr<Debuggee> debuggee;
  std::optional<Diagnosis> crash;
};

}  // namespace sonde
