// Reads the text of an asm statement as PTX.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::cc::ptx {

// PTX that the CPU device does not run. `what()` names the part.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Names, numbers and operators: `%1`, `!p`, `%0 + 16`.
using Expression = std::vector<std::string>;

struct Operand {
  enum class Kind : std::uint8_t { plain, vector, address, pair };  // a, {a, b}, [a, ...], a|b

  Kind kind = Kind::plain;
  std::vector<Expression> parts;
};

struct Statement {
  enum class Kind : std::uint8_t { instruction, label, registers };

  Kind kind = Kind::instruction;
  std::string name;                // an instruction's whole name, a label, or registers' type
  std::vector<std::string> words;  // the name's parts between dots; or the registers
  Expression guard;                // `@p` or `@!p`, without the @
  std::vector<Operand> operands;
};

// Braces that only open a scope are dropped. Throws `Unsupported`.
std::vector<Statement> parse(std::string_view text);

}  // namespace sonde::cc::ptx
