// The C++ that stands for PTX's registers and numbers. Each value is 64 bits, whatever its type.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cc/ptx_syntax.h"

namespace sonde::cc::ptx {

// Registers by name, and whether each is a predicate.
using Declared = std::map<std::string, bool>;

class Registers {
 public:
  // Operands are numbered from 0, the outputs first. `outer` are the registers that earlier
  // statements of the function declared.
  Registers(std::size_t outputs, std::size_t operands, Declared outer)
      : outputs_(outputs), operands_(operands), known_(std::move(outer)) {}

  // The variable that holds a register, or an operand such as "%0".
  static std::string variable(std::string_view name);
  // The reference to an output's own variable.
  static std::string output(std::size_t number);

  // Returns whether the name is new.
  bool declare(const std::string& name, bool is_predicate) {
    return known_.insert_or_assign(name, is_predicate).second;
  }
  [[nodiscard]] const Declared& declared() const { return known_; }
  [[nodiscard]] bool is_predicate(const std::string& name) const {
    return known_.contains(name) && known_.at(name);
  }

  // `type` decides what a floating-point number's bits are. Both throw `Unsupported`.
  [[nodiscard]] std::string read(const Expression& expression, std::string_view type = "") const;
  [[nodiscard]] std::string write(const Expression& target, std::string_view value) const;

 private:
  [[nodiscard]] std::string read_word(const std::string& word) const;

  std::size_t outputs_;
  std::size_t operands_;
  Declared known_;
};

}  // namespace sonde::cc::ptx
