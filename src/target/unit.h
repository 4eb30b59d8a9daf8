#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "target/cython.h"
#include "target/debug_info.h"

namespace sonde {

struct LineRow {
  Address address;
  const std::string* file;
  int line;
  int column;
  bool statement;
  bool ends_prologue;
  bool ends_sequence;
};

std::vector<AddressRange> ranges_of(Dwarf_Die* die);
// Where a function, or an inlined copy of one, is entered.
Address entry_of(Dwarf_Die* die);

// One compilation unit: its line table and its functions.
class Unit {
 public:
  Unit(Dwarf_Die unit, Dwarf_Die tree, Address code_start);

  [[nodiscard]] const std::string& main_source() const { return main_source_; }
  [[nodiscard]] bool optimised() const { return optimised_; }

  // Only GCC says.
  [[nodiscard]] bool uses_openmp();

  // Sorted by address.
  std::span<const LineRow> rows();
  std::span<const LineRow> rows_in(AddressRange range);
  const LineRow* row_at(Address address);
  // Of a line in the file with this number.
  std::pair<std::string, int> place_of(std::size_t file, int line);
  // Null unless Cython wrote the unit.
  const CythonMap* cython();

  // The real function, then each inlined call in it that covers the address.
  std::vector<Dwarf_Die> scopes_at(Address address);
  std::optional<Dwarf_Die> function_at(Address address);
  const std::vector<Dwarf_Die>& inlined_calls();

 private:
  struct Function {
    AddressRange range;
    Dwarf_Die die;
  };

  const std::string* intern(const char* path);
  void trace_rows_to_cython();
  void index_functions();
  void index_children(Dwarf_Die* parent);

  Dwarf_Die unit_;
  Dwarf_Die tree_;  // differs from `unit_` when the debug information is split
  Address code_start_;
  std::string folder_;
  std::string main_source_;
  bool optimised_ = false;
  bool rows_read_ = false;
  bool indexed_ = false;
  std::map<const char*, std::string> paths_;
  std::optional<std::unique_ptr<CythonMap>> cython_;
  std::vector<LineRow> rows_;
  std::vector<Function> functions_;
  std::vector<Dwarf_Die> inlined_calls_;
};

}  // namespace sonde
