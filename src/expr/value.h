#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "expr/numbers.h"
#include "values/arrays/array.h"

namespace sonde::expr {

// The program's memory, and beyond its addresses the results that exist only in Sonde. So a
// formatter reads both in the same way.
class Temporaries final : public Memory {
 public:
  explicit Temporaries(const Memory& program) : program_(program) {}

  static bool holds(Address address) { return address - first_address < span; }
  // `is_known` marks the bytes that can be read. Empty means all.
  Address add(const std::string& bytes, const std::vector<bool>& is_known = {});
  void clear();

  std::size_t read_some(Address address, void* buffer, std::size_t size) const override;
  std::size_t write_some(Address /*address*/, const void* /*buffer*/,
                         std::size_t /*size*/) override {
    return 0;
  }

 private:
  // No processor maps these addresses.
  static constexpr Address first_address = 0x7e57'0000'0000'0000;
  static constexpr Address span = Address{1} << 40U;

  const Memory& program_;
  std::string bytes_;
  std::vector<bool> is_known_;
};

struct Value {
  // What a value stands for, where its type alone doesn't say.
  enum class Role : std::uint8_t {
    plain,
    null,      // nullptr
    nothing,   // std::nullopt
    list,      // a C array in place of a container, such as `t.sizes()`
    text,      // a C array in place of a std::string
    node,      // a pointer in place of an iterator that can't be moved by arithmetic
    past_end,  // such an iterator, known to be `end()`
    accessor,  // an array whose indices don't count from the end
  };

  Object object;
  std::optional<values::Array> array;  // in place of `object`, for a part of an array of numbers
  bool is_place = false;               // an lvalue
  // Only gdb can read it, by `spelling`. `object` has at most its type.
  bool is_foreign = false;
  Role role = Role::plain;
  std::string spelling;   // for gdb, with no effects. It may be empty
  std::string type_name;  // if that of `object` would mislead

  [[nodiscard]] const Type& type() const { return object.type; }
  [[nodiscard]] bool is_in_memory() const {
    return !array && !is_foreign && !Temporaries::holds(object.address);
  }
};

inline Value place(const Object& object) {
  return {.object = object, .is_place = true};
}

}  // namespace sonde::expr
