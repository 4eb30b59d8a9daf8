#pragma once

#include "cc/edits.h"
#include "cc/tokens.h"

namespace sonde::cc {

// Whether a shift by a count that is no literal begins at this token. Where `>>` may close two
// templates, it is taken to.
bool is_variable_shift(const Tokens& tokens, std::size_t at);

// Writes it as sonde_cpu/shifts.h describes.
void rewrite_shift(const Tokens& tokens, std::size_t at, Edits& edits);

}  // namespace sonde::cc
