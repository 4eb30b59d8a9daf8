#pragma once

#include <memory>

#include "hangs/dump.h"
#include "session/session.h"
#include "target/memory.h"

namespace sonde {

// A session that is stopped for good. `attach`, with any id, brings its one stop. Throws
// ErrorCode::usage if the file is no core.
std::unique_ptr<Session> open_core(EventLoop& loop, Listener& listener, const CoreRequest& request,
                                   const Memory* gpu_memory = nullptr);

}  // namespace sonde
