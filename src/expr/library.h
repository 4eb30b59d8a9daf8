// What the usual members and functions of the standard library, PyTorch and Eigen would return,
// worked out from memory. The real ones are often inlined away, and some would change the program.
// Each function here gives nothing for a type or a name that it doesn't know.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "expr/evaluator.h"
#include "values/formatter.h"

namespace sonde::expr {

struct MethodCall {
  std::string name;              // without template arguments
  std::optional<Type> for_type;  // as in `data_ptr<float>()`
  std::span<const Node> arguments;
};

// containers.cpp
std::optional<Value> container_method(Evaluator& evaluator, const Value& self,
                                      const MethodCall& call);
std::optional<Value> container_element(Evaluator& evaluator, const Value& self, const Node& index);
// Of two containers, or of a std::optional and anything.
std::optional<bool> compare_containers(Evaluator& evaluator, const std::string& sign,
                                       const Value& left, const Value& right);

// holders.cpp: smart pointers, iterators, std::optional and the like.
std::optional<Value> holder_method(Evaluator& evaluator, const Value& self, const MethodCall& call);
std::optional<Value> held_value(Evaluator& evaluator, const Value& self);
std::optional<bool> holder_truth(const Value& self);
// The pointer or the number that an iterator, a smart pointer or a std::atomic works as.
std::optional<Value> holder_operand(Evaluator& evaluator, const Value& self);

// strings.cpp
bool is_string(const Value& value);
// The symbol of a std::string's member, from the end of its mangled name. The standard library
// exports these, even where the program's own calls are inlined. Empty for any other type.
std::string string_symbol(const Type& type, std::string_view member);
// Of a std::string, a string view or a C string.
std::optional<std::string> text_in(Evaluator& evaluator, const Value& value);
std::optional<Value> string_method(Evaluator& evaluator, const Value& self, const MethodCall& call);
std::optional<Value> string_operator(Evaluator& evaluator, const std::string& sign,
                                     const Value& left, const Value& right);

// arrays.cpp: tensors and other arrays of numbers.
std::optional<Value> array_method(Evaluator& evaluator, const Value& self, const MethodCall& call);
std::optional<Value> array_part(Evaluator& evaluator, const Value& self,
                                std::span<const Node> indices);
Value array_view(Evaluator& evaluator, const Value& self, std::span<const Node> sizes);
// The one element of an array with no axes.
Value array_element(Evaluator& evaluator, const values::Array& array);

// functions.cpp
std::optional<Value> library_function(Evaluator& evaluator, const std::string& name,
                                      std::span<const Node> arguments);
// A macro such as NULL or INT_MAX, which debug information lacks.
std::optional<Value> library_constant(Evaluator& evaluator, const std::string& name);
bool is_library_name(const std::string& name);

// The template's name, if the value is an object of a class. Else empty.
std::string class_of(const Value& value);

}  // namespace sonde::expr
