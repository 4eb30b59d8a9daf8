#include "session/core/any_core.h"

#include "session/core/core_session.h"
#include "session/gpu/gpu_core_session.h"

namespace sonde {

std::unique_ptr<Session> open_any_core(EventLoop& loop, Listener& listener, const CoreRequest& core,
                                       const std::string& gpu_core) {
  if (!gpu_core.empty())
    return open_gpu_core(loop, listener, gpu_core, open_core(loop, listener, core));
  return is_gpu_core(core.path) ? open_gpu_core(loop, listener, core.path, nullptr)
                                : open_core(loop, listener, core);
}

}  // namespace sonde
