#pragma once

#include <memory>
#include <string>

#include "hangs/dump.h"
#include "session/session.h"

namespace sonde {

// A host's core, a GPU's, or with `gpu_core` one of each.
std::unique_ptr<Session> open_any_core(EventLoop& loop, Listener& listener, const CoreRequest& core,
                                       const std::string& gpu_core);

}  // namespace sonde
