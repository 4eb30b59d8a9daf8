// Destroys the objects that an expression has made in the program.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "expr/evaluator.h"

namespace sonde::expr {

// An optimiser leaves many destructors no code of their own. Then this does the work of an implicit
// one, and of those of std::vector, std::unique_ptr and std::shared_ptr.
class Destructors {
 public:
  Destructors(Evaluator& evaluator, Host& host) : evaluator_(evaluator), host_(host) {}

  // The class, which may be a member's, that keeps `type` from being destroyed. Empty if none does.
  std::string obstacle_in(const Type& type);
  void destroy(const Object& object);

 private:
  enum class Way : std::uint8_t {
    trivial,
    own_code,
    by_parts,
    array,
    vector,
    unique_pointer,
    shared_pointer,
    unknown,
  };

  Way way_for(const Type& type);
  Way library_way_for(const Type& type);
  bool is_trivial(const Type& type);
  std::optional<Address> find_code(const Type& type);
  std::optional<Address> code_for(const Type& type);
  void destroy_elements(const Object& first, std::size_t count);
  void release_share(const Object& pointer);
  void deallocate(Address block);

  Evaluator& evaluator_;
  Host& host_;
  std::map<std::string, std::optional<Address>> code_;
  std::set<std::string> checked_;  // a class may hold a vector of itself
};

}  // namespace sonde::expr
