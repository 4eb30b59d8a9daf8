#include "frontends/commands/view.h"

#include <array>

namespace sonde::commands {

std::string_view name_of(FrameKind kind) {
  constexpr std::array names = {"python", "native", "device"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(StopReason reason) {
  switch (reason) {
    case StopReason::entry:
      return "entry";
    case StopReason::breakpoint:
      return "breakpoint";
    case StopReason::step:
      return "step";
    case StopReason::pause:
      return "pause";
    case StopReason::watch:
      return "watch";
    case StopReason::exception:
      return "exception";
    case StopReason::signal:
      return "signal";
    case StopReason::fault:
      return "fault";
    case StopReason::hang:
      return "hang";
    case StopReason::runtime_error:
      return "runtime-error";
  }
  return "pause";
}

std::string_view name_of(WriteOrigin::Writer writer) {
  constexpr std::array names = {"kernel", "copy", "fill", "host", "nothing", "unknown"};
  return names.at(static_cast<std::size_t>(writer));
}

bool is_trouble(StopReason reason) {
  return reason == StopReason::exception || reason == StopReason::signal ||
         reason == StopReason::fault || reason == StopReason::hang ||
         reason == StopReason::runtime_error;
}

}  // namespace sonde::commands
