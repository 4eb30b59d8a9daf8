// Watchpoints in the replay of a launch. There the CPU device compares the bytes, and the
// processor's debug registers would only slow it down.
#include <fmt/format.h>

#include "base/error.h"
#include "breakpoints/watchpoints.h"
#include "inspect/native_values.h"

namespace sonde {

void Watchpoints::set_enabled(bool enabled) {
  for (const auto& [id, watch] : watches_)
    inferior_.backend->enable_watchpoint(watch.number, enabled);
}

std::vector<Watchpoints::Place> Watchpoints::places() const {
  std::vector<Place> places;
  for (const auto& [id, watch] : watches_) {
    const BreakpointRequest* request = table_.enabled(id);
    if (request == nullptr || watch.bytes.start == watch.bytes.end) continue;
    if (watch.home && !watch.home->thread.kernel) continue;
    places.push_back(
        {id, watch.bytes, request->access, watch.home ? watch.home->thread.kernel : std::nullopt});
  }
  return places;
}

std::optional<std::string> Watchpoints::value_now(BreakpointId id, const ThreadRef& thread) {
  const Watch& watch = watches_.at(id);
  if (watch.home && !is_live(*watch.home)) return std::nullopt;
  const FrameRef frame{thread, inferior_.stack(thread).first_shown()};
  try {
    return NativeValues(inferior_)
        .evaluate(frame, fmt::format("*({}*){:#x}", watch.type, watch.bytes.start), false)
        .text;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::evaluation) throw;
    return fmt::format("<{}>", error.cause());
  }
}

}  // namespace sonde
