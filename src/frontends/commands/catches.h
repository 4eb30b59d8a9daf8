#pragma once

#include <optional>
#include <string_view>

#include "model/model.h"

namespace sonde::commands {

// For `catch EVENT TYPES if CONDITION`. Nothing if the event is no kind of exception.
std::optional<BreakpointRequest> exception_catch(std::string_view event, std::string_view types,
                                                 std::string_view condition);
// What follows `catch` for this location. Nothing if `catch` does not make it.
std::optional<std::string> event_of(const Location& location);

}  // namespace sonde::commands
