// An expression as a tree.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/tokens.h"

namespace sonde::expr {

struct Node {
  // The comments name `text`, then the operands.
  enum class Kind : std::uint8_t {
    number,       // the literal
    character,    // the literal
    string,       // the literal
    name,         // qualified, perhaps with template arguments
    type,         // as it is written
    prefix,       // the operator; one operand
    postfix,      // "++" or "--"; one operand
    binary,       // the operator, "&&", "," and gdb's "@" too; two operands
    assignment,   // "=", "+=" and so on; the target and the value
    conditional,  // the condition and the two choices
    member,       // the name; the object. `p->x` is the member of the prefix "->"
    subscript,    // the object, then each index
    range,        // in a subscript: the start, the end and perhaps the step
    omitted,      // a part of a range
    ellipsis,     // in a subscript
    shown_key,    // a map's key as Sonde shows it, such as `{1, 2}`
    view,         // `p@(2, 3)`: the object, then each size
    call,         // the function, then each argument
    cast,         // "static_cast" and so on, or empty; the type and the operand
    size_of,      // "sizeof" or "alignof"; a type or an expression
    braces,       // the elements
  };
  Kind kind = Kind::omitted;
  std::string text;
  std::vector<Node> operands;
  std::string source;  // all of it, for messages
};

enum class Meaning : std::uint8_t { unknown, value, type };
// C's grammar depends on what each name stands for.
using MeaningOf = std::function<Meaning(const std::string& name)>;

// Throws ErrorCode::evaluation, with a cause that starts with "syntax error".
// Of Cython it takes only the operators that C values have, without strings or displays.
Node parse(std::string_view source, Language language, const MeaningOf& meaning_of);

}  // namespace sonde::expr
