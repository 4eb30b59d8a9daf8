#pragma once

#include <string>

#include "cc/invocation.h"
#include "cc/toolchain.h"

namespace sonde::cc {

// Takes one source as far as the invocation asks, or to an object. An empty `output` is standard
// output. Throws `ToolFailure` and `SourceError`.
void compile(const Invocation& invocation, Toolchain& tools, const Input& source,
             const std::string& output);

// The same, for the text that the preprocessor made of `source`.
void compile_preprocessed(const Invocation& invocation, Toolchain& tools, const Input& source,
                          const std::string& text, const std::string& output);

}  // namespace sonde::cc
