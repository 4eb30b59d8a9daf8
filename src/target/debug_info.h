#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"

struct Elf;
struct Dwarf;
struct Dwarf_CFI_s;

namespace sonde {

struct AddressRange {
  Address start, end;
};

class Unit;

// A function, or one inlined copy of it, and the place in it that an address belongs to.
struct Scope {
  std::uint64_t id = 0;  // tells scopes of one file apart
  std::string name;
  std::string linker_name;  // often empty
  std::string file;
  int line = 0;
  bool inlined = false;
  bool artificial = false;  // written by the compiler
};

struct LineMatch {
  std::string file;
  int line = 0;  // the first with code, at or after the one asked for; 0 if there is none
  std::vector<Address> addresses;
};

// How a function hands back its result.
struct ReturnConvention {
  enum class Where { nothing, registers, memory, unknown };
  Where where = Where::unknown;  // for `memory`, the result register points to it
  std::string type;
  std::size_t size = 0;
  std::array<bool, 2> in_vector_register{};  // for each eight bytes
};

// The DWARF of one file, in that file's addresses. A compilation unit is read on first use.
class DebugInfo {
 public:
  using PathFilter = std::function<bool(const std::string&)>;

  // Null if libdw can't read it. Addresses below `code_start` are those of discarded functions.
  static std::unique_ptr<DebugInfo> open(Elf* elf, Address code_start);

  DebugInfo(Elf* elf, Dwarf* dwarf, Address code_start);
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;
  ~DebugInfo();

  // Innermost first; the last is the real function. Empty where nothing is known.
  std::vector<Scope> scopes_at(Address address);
  // The first address at which the function around `address` has its arguments in place.
  Address after_prologue(Address address);
  bool in_prologue(Address address);
  ReturnConvention return_convention(Address address);

  // Where statements start: in the real function around `address`, or in all wanted files of all
  // units whose main source is wanted.
  std::vector<Address> statements_around(Address address);
  std::vector<Address> statements_in(const PathFilter& wanted_unit, const PathFilter& wanted_file);

  // One match for each file that `wanted` accepts. Only files called `base_name` are offered.
  std::vector<LineMatch> find_line(std::string_view base_name, const PathFilter& wanted, int line);
  // The entries of the inlined copies of functions with this unqualified name.
  std::vector<Address> find_inlined(std::string_view name);
  // The first statement of each function whose dotted name ends so.
  std::vector<Address> find_cython_function(std::string_view name);

  // Null where there is none.
  Unit* unit_at(Address address);
  std::vector<std::string> main_sources();
  [[nodiscard]] Dwarf* dwarf() const { return dwarf_; }
  // .debug_frame, for code built with no .eh_frame. Null if there is none.
  Dwarf_CFI_s* unwind_tables();

 private:
  struct Span {
    Address start, end;
    Unit* unit;
  };

  std::vector<std::unique_ptr<Unit>>& units();
  [[nodiscard]] bool has_cython() const;
  [[nodiscard]] bool mentions(std::string_view text,
                              std::initializer_list<std::string_view> sections) const;

  Elf* elf_;
  Dwarf* dwarf_;
  Address code_start_;
  std::vector<std::unique_ptr<Unit>> units_;
  std::vector<Span> spans_;
  std::map<std::string, bool> mentioned_files_;
};

}  // namespace sonde
