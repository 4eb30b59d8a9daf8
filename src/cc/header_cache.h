// Precompiled headers, for files that begin by including something as large as torch/extension.h.
// An entry is found by the compiler, its flags and the headers' translated text, so it is never
// stale, and the files of one project share it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cc/toolchain.h"

namespace sonde::cc {

struct LeadingHeaders {
  std::string heading;  // the lines that name the file and the working folder
  std::string text;     // with nothing of the file that includes them
  std::string rest;     // the file after them
};

// The headers that a preprocessed file includes before its own first token, but for small ones at
// the end, which are likely to be the user's and to change. Nothing if they are under `least_size`.
std::optional<LeadingHeaders> cut_leading_headers(std::string_view preprocessed,
                                                  std::size_t least_size);

// A text that `command` compiles to the same code as `preprocessed`, and sooner from the second
// time on. It is `preprocessed` itself if the headers are small, or the cache can't be used.
std::string with_precompiled_headers(const std::string& preprocessed, const Arguments& command,
                                     Toolchain& tools);

}  // namespace sonde::cc
