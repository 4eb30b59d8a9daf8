// A frame of compiled Cython, in the words of its source.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/evaluator.h"

namespace sonde::expr {

// Whether it is a pointer to a Python object, of any class.
bool is_object_pointer(const Type& type);

class CythonScope {
 public:
  // It takes over the evaluator's names. `source` is the path of the .pyx file.
  CythonScope(Evaluator& evaluator, std::string source);
  CythonScope(const CythonScope&) = delete;
  CythonScope& operator=(const CythonScope&) = delete;
  ~CythonScope() = default;

  // Arguments first, then what a generator or a closure keeps on the heap. None is unbound.
  std::vector<std::pair<std::string, Value>> locals();
  // For an expression of C values, as Cython compiles it, and for a variable or an attribute alone.
  // Nothing where that takes the interpreter.
  std::optional<Value> evaluate(std::string_view expression);
  // Whether it has only C values. Nothing is evaluated.
  bool is_in_c(std::string_view expression);
  // The source to give to the agent for any other expression or statement.
  std::string request_for(std::string_view source);

 private:
  std::optional<Value> variable(const std::string& name);
  std::optional<Value> attribute(const Value& owner, const std::string& name);
  std::optional<Value> follow(const Node& path);
  bool is_in_c(const Node& node);
  void add_variable(const std::string& c_name, const Value& value, bool overrides);
  void add_heap_scopes();
  std::string describe(const Value& value);
  Address module_dictionary();

  Evaluator& evaluator_;
  std::string source_;
  std::vector<std::pair<std::string, Value>> variables_;
};

}  // namespace sonde::expr
