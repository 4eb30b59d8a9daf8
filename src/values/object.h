#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "target/memory.h"
#include "values/type.h"

namespace sonde {
class Module;
}

namespace sonde::cpython {
class Interpreter;
}

namespace sonde::values {

// The stopped program that values are read from.
struct Scene {
  const Memory& memory;
  // Each may give null.
  std::function<cpython::Interpreter*()> python;
  std::function<const Memory*()> device_memory;
  // Those that the user may have built. It may be unset.
  std::function<const std::vector<std::shared_ptr<Module>>&()> users_modules;
  // Whether `memory` has only a placeholder at the address, as it has for a GPU's. It may be unset.
  std::function<bool(Address, bool said_to_be_on_device)> is_reserved;
  // Given a kernel thread's local, where the lanes of its warp have theirs. It may be unset.
  std::function<std::vector<Address>(Address)> lane_copies;
};

// A C or C++ object in the program's memory. Reading one throws ErrorCode::memory_fault where it
// can't be what its type says, and ErrorCode::unsupported where the type isn't as expected.
struct Object {
  const Scene* scene = nullptr;
  Type type;
  Address address = 0;
  unsigned first_bit = 0;
  unsigned bit_count = 0;

  [[nodiscard]] const Memory& memory() const { return scene->memory; }
  [[nodiscard]] Object at(Address place, const Type& as) const { return {scene, as, place}; }
  [[nodiscard]] Object part(const Member& member) const;
  // As C++ would find it: here, in a base class or in an anonymous union.
  [[nodiscard]] std::optional<Object> member(std::string_view name) const;
  // The shallowest member or base, of members too, that is wanted.
  [[nodiscard]] std::optional<Object> search(
      const std::function<bool(const Member&)>& wanted) const;
  [[nodiscard]] std::optional<Object> search(std::string_view name) const;
  // The first of the names that `search` finds.
  [[nodiscard]] Object inner(std::initializer_list<std::string_view> names) const;

  // Of an integer, an enumeration or a pointer. The sign is extended.
  [[nodiscard]] std::uint64_t number() const;
  [[nodiscard]] std::uint64_t word(std::size_t index) const {
    return memory().read<std::uint64_t>(address + 8 * index);
  }
  // What a pointer or a reference leads to.
  [[nodiscard]] Object target() const { return at(number(), type.target()).most_derived(); }
  // The whole of which a polymorphic object is a part, if its class is known.
  [[nodiscard]] Object most_derived() const;
};

// What its vtable says that a polymorphic object is. Empty if it has none.
std::string dynamic_type_name(const Memory& memory, Address object);

std::string type_info_name(const Memory& memory, Address type_info);

// Unless `holds`, the object is not constructed or is corrupt.
void expect_sane(bool holds);

constexpr std::size_t aligned(std::size_t offset, std::size_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

}  // namespace sonde::values
