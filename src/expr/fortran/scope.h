// Fortran's names, and what the debug information says of their places and bounds.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "expr/evaluator.h"
#include "expr/fortran/datum.h"

namespace sonde::expr::fortran {

class Scope {
 public:
  // Innermost first, and for an OpenMP worker with those that began its region.
  using Callers = std::function<std::vector<MachineFrame>()>;

  // Nothing unless the code is Fortran with debug information. `memory` also holds the results.
  static std::optional<Scope> at(const MachineFrame& frame, std::size_t inline_level,
                                 Temporaries& memory);

  // For what only gdb can locate, and for the variables of a host procedure. Either may be unset.
  Host* gdb = nullptr;
  Callers callers;

  [[nodiscard]] Temporaries& memory() const { return *memory_; }
  [[nodiscard]] bool has_variable(const std::string& name) const;
  [[nodiscard]] bool has_procedure(const std::string& name) const;
  // Throws if there is none.
  [[nodiscard]] Datum variable(const std::string& name) const;
  // Arguments first.
  [[nodiscard]] std::vector<std::string> locals() const;
  // Of an array, it is that component of each element.
  [[nodiscard]] std::optional<Datum> component(const Datum& record, std::string_view name) const;

 private:
  Scope() = default;

  [[nodiscard]] std::optional<Dwarf_Die> find(const std::string& name) const;
  [[nodiscard]] std::optional<Dwarf_Die> find_local(std::string_view name) const;
  [[nodiscard]] std::optional<Scope> host_that_has(Dwarf_Die variable) const;
  [[nodiscard]] Datum locate_variable(Dwarf_Die variable, const std::string& name) const;
  [[nodiscard]] Datum object_at(Dwarf_Die type, Address address, int depth) const;
  [[nodiscard]] Datum array_at(Dwarf_Die type, Address address, int depth) const;
  [[nodiscard]] std::optional<std::int64_t> property(Dwarf_Die owner, unsigned name,
                                                     Address object) const;

  MachineFrame frame_;
  Temporaries* memory_ = nullptr;
  Dwarf_Die function_{};           // the real one, which may have the code inlined
  std::vector<Dwarf_Die> blocks_;  // innermost first; the last is the procedure
};

// The names of a derived type's components, in order.
std::vector<std::string> component_names(const Datum& record);

}  // namespace sonde::expr::fortran
