// Follows floating-point products through one function's assembly: through registers, variables
// and structures, into and out of the functions that it calls, and into loops that nvcc unrolls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "cc/holders.h"

namespace sonde::cc {

// Products take turns at this many pairs of spare registers, which keep their factors.
inline constexpr int factor_pairs = 3;

struct Product {
  // An argument is a product only at some calls.
  enum class Origin : std::uint8_t { multiplication, result, argument };

  Origin origin;
  std::size_t line = 0;  // of the multiplication, or of the call that returns it
  int number = -1;       // a multiplication's pair of registers, or the port that it comes through
  char width = 0;        // a multiplication's: 's' or 'd'
  Location argument{};
};

struct Addend {
  Held held;
  bool is_left;
};

// An addition or a subtraction. Only the first of its addends that is a product gets fused.
struct Sum {
  std::size_t line;
  std::vector<Addend> addends;
};

// A product's factors pass between a function and its caller through a numbered port.
struct Passing {
  std::size_t line;  // of the call; 0 for the function's own result
  int port;
  int product;
};

// What a function does with its arguments, for its callers. Locations are as the function sees
// them.
struct Summary {
  struct Output {
    Held held;  // a pointer, or a product of this function
    Product product{};
  };

  std::map<Location, int> summed;  // arguments that reach only sums, and their ports
  std::set<Location> otherwise_used;
  std::map<Location, Output> outputs;
  int ports = 0;
};

struct ProductUses {
  std::vector<Product> products;
  std::vector<Sum> sums;
  std::vector<Passing> arguments;
  std::vector<Passing> results;
  Summary summary;
};

// Gives null for a function that is not followed.
using FindSummary = std::function<const Summary*(std::string_view function)>;

// As in nvcc, a product that has any other use than a sum is left out.
ProductUses find_product_uses(std::span<const std::string_view> function, const FindSummary& find);

}  // namespace sonde::cc
