#pragma once

#include <memory>
#include <string>

#include "session/session.h"

namespace sonde {

bool is_gpu_core(const std::string& path);

// A session on a GPU's core, beside the session on the host's core if there is one. `attach`, with
// any id, brings its one stop. Throws ErrorCode::usage if the core can't be read.
std::unique_ptr<Session> open_gpu_core(EventLoop& loop, Listener& listener, const std::string& path,
                                       std::unique_ptr<Session> host);

}  // namespace sonde
