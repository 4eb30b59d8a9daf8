// Evaluates C and C++ by the language's rules, on the types in the debug information. gdb is asked
// only to call functions, and for what only it can read.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "expr/names.h"
#include "expr/value.h"
#include "target/unwinder.h"

namespace sonde::expr {

// What the evaluator needs of the debugger. Each function throws ErrorCode::evaluation.
class Host {
 public:
  struct Answer {
    std::string type;
    std::string text;
    std::optional<Address> location;
    std::string spelling;  // gives the same value again, with no effects
  };

  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  // Has gdb evaluate in the frame.
  virtual Answer ask(const std::string& expression, bool may_run_code) = 0;
  // With no evaluation. `plain` looks through typedefs.
  virtual std::string type_of(const std::string& expression, bool plain) = 0;
  virtual void write(Address address, std::string_view bytes) = 0;
  // A symbol that some loaded library exports.
  virtual std::optional<Address> exported(std::string_view /*name*/) { return std::nullopt; }
};

enum class Mode : std::uint8_t {
  run,
  look,       // a call or an assignment throws WouldRunCode
  type_only,  // nothing is called or assigned, and only the result's type is right
};

class Evaluator {
 public:
  // `scene` reads `temporaries`, and results last as long as those do.
  Evaluator(Names& names, const MachineFrame& frame, const values::Scene& scene,
            Temporaries& temporaries, Host& host, Mode mode);

  // Both throw ErrorCode::evaluation.
  Value evaluate(const Node& node);
  bool holds(const Node& condition);
  // As gdb can take it, with no effects.
  std::string spell(const Value& value);
  // Whether it has assigned or called.
  [[nodiscard]] bool had_effects() const { return had_effects_; }
  // For Cython. It gives a name, or a name and its attributes, its value in place of C's lookup.
  std::function<std::optional<Value>(const Node& path)> look_up;
  // The Cython source may have the directive `cdivision`.
  bool may_divide_as_c = false;

  // The rest is for the parts of the evaluator.

  [[nodiscard]] Names& names() const { return names_; }
  [[nodiscard]] const values::Scene& scene() const { return scene_; }
  [[nodiscard]] bool in_cpp() const { return names_.language() == Language::cpp && !look_up; }

  Value value_of(const Node& node);
  // Reads a foreign value, as far as Sonde knows its type.
  Value settle(const Value& value);
  Value variable(const std::string& name);
  Value member(const Value& record, const std::string& name);
  Value dereference(const Value& pointer);
  Value operate(const std::string& sign, const Value& left, const Value& right);
  bool truth(const Value& value);
  // As the built-in operators see it: an array is a pointer, a std::atomic its value, and so on.
  Value operand(const Value& value);
  Number number(const Value& value);
  std::int64_t index(const Node& node);
  [[nodiscard]] Number promote(const Number& number) const;

  Value temporary(const Number& number);
  Value temporary(const Type& type, const std::string& bytes);
  Value temporary_text(const std::string& text, Value::Role role);
  Value boolean(bool holds);
  Value size(std::size_t count) { return temporary(integer("std::size_t", count)); }
  // `compute()`. Where only the type is wanted, it may fail, and the result has this type.
  Value typed(const Type& type, const std::function<Value()>& compute);

 private:
  // evaluator.cpp
  Value literal(const Node& node);
  Value declared(const Declaration& declaration, const std::string& name);
  Value self();
  Value prefix(const Node& node);
  Value logical(const Node& node);
  Value conditional(const Node& node);
  Value subscript(const Node& node);
  Value size_of(const Node& node);
  Value unevaluated(const Node& node);
  Value referent(Value value);

  // operators.cpp
  Value negate(const std::string& sign, const Value& value);
  Value address_of(const Value& value);
  Value with_pointers(const std::string& sign, const Value& left, const Value& right);
  Value pythons_division(const std::string& sign, const Number& left, const Number& right);
  Value repeated(const Value& first, const Number& count);
  Value assign(const Node& node);
  Value step(const Node& node);
  Value store(const Value& target, const Value& value);
  Value store_elements(const Value& target, const Node& braces);
  void write(const Object& target, const std::string& bytes);
  Value cast(const Node& node);
  Value cast_reference(const Value& value, const Type& type, std::string_view how);
  Number convert(const Value& value, const Type& type, std::string_view how);

  // foreign.cpp
  Value call(const Node& node);
  std::string spell_arguments(std::span<const Node> arguments);
  [[nodiscard]] std::string spell(const Type& type) const;
  Value foreign(const std::string& spelling, const Type& type = {});
  Value delegate(const std::string& expression);
  Value answered(const Host::Answer& answer, Type type);
  [[nodiscard]] Type type_in_catalog(const std::string& spelling) const;
  void allow_effects(const char* what);

  Names& names_;
  const MachineFrame& frame_;
  const values::Scene& scene_;
  Temporaries& temporaries_;
  Host& host_;
  Mode mode_;
  bool had_effects_ = false;
  bool registers_changed_ = false;
};

// The names in `node` that the debug information and the evaluator don't know.
std::vector<std::string> unknown_names(const Node& node, Names& names);

}  // namespace sonde::expr
