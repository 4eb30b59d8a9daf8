// A compiler's arguments, from a text that holds several.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sonde::cc {

using Arguments = std::vector<std::string>;

// Splits as a shell would, and at `separators` too.
Arguments split_words(std::string_view text, std::string_view separators);
// The value of -Xcompiler.
Arguments split_host_flags(std::string_view text);
// The value of -D or -I, which for nvcc is a list with commas. `\,` is a plain comma.
Arguments split_macros(std::string_view text);
Arguments split_folders(std::string_view text);

}  // namespace sonde::cc
