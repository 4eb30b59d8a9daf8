#pragma once

#include <memory>
#include <string>
#include <vector>

#include "control/process.h"
#include "model/program.h"

namespace sonde {

// A process whose back end is a core, with the stop that it is at for good.
struct CoreProcess {
  std::shared_ptr<Process> process;
  StopInfo stop;
  std::vector<std::string> warnings;
};

// A host's core, a GPU's, or with `gpu_core` one of each. Throws ErrorCode::usage if a core can't
// be read.
CoreProcess open_core_process(SessionState& session, const CoreRequest& core,
                              const std::string& gpu_core);

}  // namespace sonde
