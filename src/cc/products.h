// Follows floating-point products through one function's assembly: through registers and local
// variables, across calls and forward branches, and out of the functions that return one.
#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <string_view>
#include <vector>

namespace sonde::cc {

// Products take turns at this many pairs of spare registers, which keep their factors.
inline constexpr int factor_pairs = 3;

struct Product {
  std::size_t line;  // of the multiplication, or of the call that returns it
  int pair;
  char width;               // 's' or 'd'
  bool is_far = false;      // its pair has since been overwritten
  bool may_differ = false;  // it was in a variable, which a pointer or the user can change
};

struct ProductUse {
  std::size_t line;  // an addition, a subtraction, or a function's last load of its result
  Product product;
  bool is_left = false;
};

struct ProductUses {
  std::vector<ProductUse> sums;
  std::vector<ProductUse> results;
};

// GCC indents some comments as it does instructions.
bool is_instruction(std::string_view line);

// `returning` has the functions that leave their result's factors in the first pair. As in nvcc, a
// product that has any other use than a sum or a result is left out.
ProductUses find_product_uses(std::span<const std::string_view> function,
                              const std::set<std::string_view>& returning);

}  // namespace sonde::cc
