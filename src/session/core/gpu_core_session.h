#pragma once

#include <memory>
#include <optional>
#include <string>

#include "hangs/dump.h"
#include "session/session.h"

namespace sonde {

bool is_gpu_core(const std::string& path);
// Whether a host's core holds a GPU's state as well.
bool holds_gpu_too(const std::string& path);

// A session on a GPU's core, beside the host's core if there is one. `attach`, with any id, brings
// its one stop. Throws ErrorCode::usage if a core can't be read.
std::unique_ptr<Session> open_gpu_core(EventLoop& loop, Listener& listener, const std::string& path,
                                       const std::optional<CoreRequest>& host);

}  // namespace sonde
