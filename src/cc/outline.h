// Splits C++ into its declarations, by brackets and a few keywords. It knows no names, so it is
// sometimes wrong about an odd declaration, but never about the ones around it.
#pragma once

#include <cstdint>
#include <vector>

#include "cc/tokens.h"

namespace sonde::cc {

struct Declaration {
  enum class Kind : std::uint8_t { function, scope, other };

  Kind kind = Kind::other;
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t body = Tokens::none;   // the brace of a function, a namespace or a class
  std::vector<Declaration> members;  // of a scope
};

std::vector<Declaration> outline(const Tokens& tokens);

enum class Space : std::uint8_t { host, device, both };

// Where a declaration's qualifiers let it run.
Space space_of(const Tokens& tokens, const Declaration& declaration);

// The innermost declaration that holds a token, or null.
const Declaration* declaration_at(const std::vector<Declaration>& declarations, std::size_t token);

// The name that the declaration around a qualifier declares first, or `none`.
std::size_t declared_name(const Tokens& tokens, std::size_t qualifier);

// The `>` that closes a `<`, or `none`.
std::size_t closing_angle(const Tokens& tokens, std::size_t open);

}  // namespace sonde::cc
