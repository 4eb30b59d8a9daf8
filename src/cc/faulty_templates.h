#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sonde::cc {

// nvcc reads a device function template's body only when it is instantiated, while g++ refuses an
// unknown name there at once. This empties each such body in which g++ found an error, so that the
// text compiles unless the function is used. Nothing if no error is in one.
std::optional<std::string> without_faulty_templates(std::string_view preprocessed,
                                                    std::string_view diagnostics);

}  // namespace sonde::cc
