// Evaluates Fortran by the language's rules, whole arrays too.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "expr/fortran/scope.h"
#include "expr/fortran/syntax.h"
#include "values/shown.h"

namespace sonde::expr::fortran {

// Each function throws ErrorCode::evaluation.
class Evaluator {
 public:
  Evaluator(const Scope& scope, Mode mode) : scope_(scope), mode_(mode) {}

  // The result may lack a value, as an array that is not allocated does.
  Datum evaluate(const Node& node);
  bool holds(const Node& condition);

 private:
  Datum value_of(const Node& node);
  std::vector<Scalar> elements_of(const Datum& datum) const {
    return read_elements(scope_.memory(), datum);
  }
  std::int64_t index(const Node& node);
  Datum scalar(Category category, std::size_t size, const Scalar& value) const;
  Datum integers(const std::vector<std::int64_t>& numbers) const;
  Datum literal(const Node& node);
  Datum constructor(const Node& node);
  Datum part_of(const Node& node);
  Datum section(const Node& node);
  Datum prefix(const Node& node);
  Datum operate(const std::string& sign, const Datum& left, const Datum& right);
  Datum assign(const Node& node);

  // intrinsics.cpp
  Datum intrinsic(const std::string& name, std::span<const Node> arguments);
  std::optional<Datum> inquiry(const std::string& name, std::span<const Node> arguments);
  std::optional<Datum> reduction(const std::string& name, const Datum& array);
  Datum elemental(const std::string& name, const Datum& argument, std::int64_t kind);

  const Scope& scope_;
  Mode mode_;
};

bool is_intrinsic(std::string_view name);
// Whether it calls one of the program's procedures or names a register, which is gdb's work.
bool needs_gdb(const Node& node, const Scope& scope);
// The first name that means nothing there. Empty if there is none.
std::string unknown_name(const Node& node, const Scope& scope);

// It can be opened for as long as `scene` and the scope's temporaries last.
values::Shown show(const values::Scene& scene, const Scope& scope, const Datum& datum,
                   const std::string& expression);

}  // namespace sonde::expr::fortran
