// Evaluates C and C++ by the language's rules, on the types in the debug information. gdb is asked
// only to call functions, and for what only it can read.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expr/names.h"
#include "expr/overloads.h"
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
  // By its linker name, in the frame's module or exported by another.
  virtual std::optional<Address> function_named(const std::string& symbol) = 0;
  // Nothing for any other kind of variable, or where gdb is to find it.
  virtual std::optional<Address> locate_thread_local(Dwarf_Die variable) = 0;
};

enum class Mode : std::uint8_t {
  run,
  look,       // a call or an assignment throws WouldRunCode
  type_only,  // nothing is called or assigned, and only the result's type is right
};

// What an expression's calls have left in the program.
struct Leftovers {
  std::vector<Object> objects;  // to destroy, in the order of their construction
  std::vector<Address> blocks;  // to free
  bool has_result = false;      // among them, and not only arguments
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
  // The caller cleans up once it has read the value, or after an error. What an expression of the
  // form `$name = ...` has made is kept.
  [[nodiscard]] const Leftovers& leftovers() const { return leftovers_; }
  void clean_up(const Leftovers& leftovers);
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

  // Calls a `void function(void*)` of the program's.
  void call_on(Address function, Address argument);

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

  // calls.cpp. Those that give nothing have found no function, and have called none.
  struct Call {
    Address address = 0;
    std::vector<std::string> types, arguments;  // as gdb takes them

    void add(const Number& number);
    void add(Address address);
  };
  std::optional<Value> call_function(const std::string& name, const std::vector<Value>& arguments);
  std::optional<Value> call_pointer(const Value& pointer, const std::vector<Value>& arguments);
  std::optional<Value> call_method(const Value& self, const std::string& name,
                                   std::vector<Value> arguments);
  std::optional<Value> user_operator(const std::string& sign, const std::vector<Value>& operands);
  // To `type` if the class has that conversion, and otherwise by the only one that it has.
  std::optional<Value> user_conversion(const Value& value, const Type& type, bool is_explicit);
  std::optional<Value> call_best(std::vector<Function> candidates, std::vector<Value> arguments);
  static void refuse_mismatch(const std::string& name, const std::vector<Function>& candidates,
                              const std::vector<Value>& arguments);
  Value invoke(const Function& function, std::span<const Value> arguments);
  std::optional<Address> code_of(const Function& function);
  void pass(Call& call, const Parameter& parameter, const Value& given);
  Value make(const Call& call, const std::string& result);
  Address library_address(const std::string& symbol);
  Address copy_into_program(const std::string& bytes);
  Address new_temporary(const std::string& bytes);
  void require_destructor(const Type& result);
  Value new_string(const Type& type, const std::string& text);
  void assign_text(const Object& string, const std::string& text);

  // foreign.cpp
  // `cast` is the type that the result is cast to, if any.
  Value call(const Node& node, const std::string& cast = {});
  std::vector<Value> values_of(std::span<const Node> nodes);
  Value call_by_gdb(const std::string& function, const std::vector<Value>& arguments,
                    const std::string& cast = {});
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
  Leftovers leftovers_;
  bool keeps_results_ = false;
  bool had_effects_ = false;
  bool registers_changed_ = false;
};

// The names in `node` that the debug information and the evaluator don't know.
std::vector<std::string> unknown_names(const Node& node, Names& names);

}  // namespace sonde::expr
