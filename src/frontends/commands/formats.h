// Other ways to write a value: gdb's formats, as in `print/x`, and over several lines.
#pragma once

#include <string>

#include "session/session.h"

namespace sonde::commands {

inline constexpr std::string_view format_letters = "xduotzca";

// `letter` is one of `format_letters`. It applies to every number in the value.
std::string in_format(Session& session, const FrameRef& frame, const Value& value, char letter);
// A member on each line, where one line would be too long.
std::string indented(Session& session, const Value& value);

}  // namespace sonde::commands
