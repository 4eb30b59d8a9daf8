#pragma once

#include <set>
#include <string_view>

#include "cc/edits.h"
#include "cc/tokens.h"

namespace sonde::cc {

// Whether a shift whose count may be the width or more begins at this token. Where `>>` may close
// two templates, it is taken to.
bool may_be_wide_shift(const Tokens& tokens, std::size_t at);

// Writes shifts as sonde_cpu/shifts.h describes.
class ShiftRewriter {
 public:
  ShiftRewriter(const Tokens& tokens, Edits& edits) : tokens_(tokens), edits_(edits) {}

  void rewrite(std::size_t at);

 private:
  // `key` is a `struct`, `class` or `union`.
  void note_fields(std::size_t key);
  bool is_field(std::size_t name);

  const Tokens& tokens_;
  Edits& edits_;
  std::set<std::string_view> fields_;  // bit-fields and packed members, to which no reference binds
  std::size_t read_ = 0;               // how many tokens have been searched for them
};

}  // namespace sonde::cc
