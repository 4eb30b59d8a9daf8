#include "session/core/any_core.h"

#include "base/error.h"
#include "session/core/core_session.h"
#include "session/core/gpu_core_session.h"

namespace sonde {

std::unique_ptr<Session> open_any_core(EventLoop& loop, Listener& listener, const CoreRequest& core,
                                       const std::string& gpu_core) {
  if (!gpu_core.empty()) return open_gpu_core(loop, listener, gpu_core, core);
  if (is_gpu_core(core.path)) return open_gpu_core(loop, listener, core.path, std::nullopt);
  try {
    if (holds_gpu_too(core.path)) return open_gpu_core(loop, listener, core.path, core);
  } catch (const Error& error) {
    loop.post([&listener, why = std::string(error.what())] {
      listener.on_notice("Only the host is shown: " + why);
    });
  }
  return open_core(loop, listener, core);
}

}  // namespace sonde
