#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::values {

class Catalog;
struct Builtin;
struct Member;

// A C or C++ type. Every question but `name` looks through typedefs and qualifiers.
class Type {
 public:
  enum class Kind {
    unknown,  // void and functions too
    boolean,
    character,
    signed_integer,
    unsigned_integer,
    floating,
    complex,
    enumeration,
    pointer,
    reference,
    array,
    record,
  };

  Type() = default;
  Type(Catalog* catalog, Dwarf_Die die) : catalog_(catalog), die_(die) {}

  // The type of a variable or a member.
  static Type of(Catalog* catalog, Dwarf_Die declaration) {
    return Type(catalog, declaration).type_of(declaration);
  }
  // A fundamental type, or a standard name for one such as "size_t". `void` for any other name.
  static Type builtin(std::string_view name);

  [[nodiscard]] Type reference() const { return wrapped(reference_to); }
  [[nodiscard]] Type pointer() const { return wrapped(pointer_to); }
  [[nodiscard]] Type array(std::size_t length) const {
    return wrapped(static_cast<std::int64_t>(length));
  }

  [[nodiscard]] Catalog* catalog() const { return catalog_; }
  // Nothing for a built-in type, a pointer or an array.
  [[nodiscard]] std::optional<Dwarf_Die> die() const {
    return wraps_.empty() ? die_ : std::nullopt;
  }
  [[nodiscard]] Kind kind() const;
  [[nodiscard]] Type plain() const;
  [[nodiscard]] std::string name() const;
  // "std::vector" for a std::__1::vector<int>. Empty for a pointer or an array.
  [[nodiscard]] std::string template_name() const;
  // False for a class whose members are described in some other library.
  [[nodiscard]] bool is_complete() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t alignment() const;
  // What a pointer, a reference or an array is of, or the integer beneath an enumeration.
  [[nodiscard]] Type target() const;
  [[nodiscard]] std::size_t length() const;
  // Base classes too, but nothing static.
  [[nodiscard]] std::vector<Member> members() const;
  // Template arguments. Each throws if the compiler left it out.
  [[nodiscard]] Type argument(std::size_t index) const;
  [[nodiscard]] std::int64_t number_argument(std::size_t index) const;
  // Empty if the value has no name.
  [[nodiscard]] std::string enumerator(std::uint64_t value) const;

 private:
  static constexpr std::int64_t pointer_to = -1;
  static constexpr std::int64_t reference_to = -2;

  [[nodiscard]] Type wrapped(std::int64_t wrap) const;
  [[nodiscard]] Type type_of(Dwarf_Die die) const;
  [[nodiscard]] Type unfolded() const;
  [[nodiscard]] Dwarf_Die template_parameter(std::size_t index) const;
  [[nodiscard]] int tag() const;

  Catalog* catalog_ = nullptr;
  std::optional<Dwarf_Die> die_;
  const Builtin* builtin_ = nullptr;  // in place of `die_`
  std::vector<std::int64_t> wraps_;   // innermost first: the two above, or an array's length
};

struct Member {
  std::string name;  // empty for a base class, and for an anonymous union
  Type type;
  std::size_t offset = 0;
  unsigned first_bit = 0;
  unsigned bit_count = 0;  // of a bit field
  bool is_base = false;
  bool is_virtual_base = false;  // `offset` then lies before the address point of the vtable
};

}  // namespace sonde::values
