// Makes a Inferior of a process that has no gdb, or of a core.
#pragma once

#include <memory>
#include <optional>

#include "hangs/dump.h"
#include "inferior/inferior.h"
#include "target/core_file.h"

namespace sonde {

// Sets `Inferior::frozen`. A thread that is not in `images` gets what /proc tells of it.
void take_registers(Inferior& inferior, const RegistersByThread& images);

struct OpenCore {
  OpenCore(const CoreRequest& request, UserCode& user_code);

  CoreFile* file = nullptr;  // the inferior's memory
  std::unique_ptr<Inferior> inferior;
  std::optional<Diagnosis> crash;
};

}  // namespace sonde
