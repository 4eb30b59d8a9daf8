#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace sonde {

// The text for what stands between a log message's braces in native code or a kernel. As in an
// f-string, the expression may be followed by `=`, by `!r` or `!s`, and by a format such as `:.2f`.
// Throws ErrorCode::evaluation if the format doesn't suit the value.
std::string fill_in_field(std::string_view field,
                          const std::function<std::string(const std::string&)>& text_of);

}  // namespace sonde
