#include "inspect/cython_variables.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "target/cython.h"
#include "values/arrays/slice.h"

namespace sonde {
namespace {

// Each variable's name in C, and the expression that reaches it.
using CythonVariables = std::map<std::string, std::string>;

CythonVariables cython_variables_in(NativeFrame& view) {
  constexpr const char* outer = "__pyx_outer_scope";
  const std::vector<std::string> locals = view.local_names();
  CythonVariables variables;
  for (const std::string& name : locals) {
    if (!cython_source_variable(name).empty()) variables[name] = name;
  }
  // In a function's own scope, an argument has a copy that is the one in use.
  bool overrides = std::ranges::count(locals, outer) == 0;
  std::string scope = "__pyx_cur_scope";
  try {
    for (bool exists = std::ranges::count(locals, scope) > 0; exists; overrides = false) {
      const NativeValue pointer = view.evaluate(scope, false);
      if (pointer.child_count == 0) break;
      exists = false;
      for (const NativeValue& member : view.children(pointer, 0, pointer.child_count)) {
        exists = exists || member.name == outer;
        if (!cython_source_variable(member.name).empty() &&
            (overrides || !variables.contains(member.name)))
          variables[member.name] = scope + "->" + member.name;
      }
      scope += std::string("->") + outer;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::evaluation) throw;  // else the scope is not made yet
  }
  return variables;
}

std::string word_in_c(const std::string& word, const CythonVariables& variables) {
  if (word == "and" || word == "or") return word == "and" ? "&&" : "||";
  if (word == "True" || word == "False") return word == "True" ? "1" : "0";
  const auto found = variables.find(cython_variable(word));
  return found != variables.end() ? found->second : word;
}

}  // namespace

bool is_cythons(Inferior& inferior, const FrameRef& frame) {
  return CythonMap::is_source(inferior.stack(frame.thread).frames.at(frame.index).shown.file);
}

std::vector<NativeValue> cython_locals(NativeFrame& view) {
  const CythonVariables variables = cython_variables_in(view);
  std::vector<NativeValue> locals = view.locals();
  std::erase_if(locals, [&](const auto& each) { return !variables.contains(each.name); });
  for (const auto& [name, expression] : variables) {
    if (name == expression) continue;
    NativeValue kept{.text = "<unreadable>"};
    try {
      kept = view.evaluate(expression, false);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
    }
    kept.name = name;
    const auto copy = std::ranges::find(locals, name, &NativeValue::name);
    (copy != locals.end() ? *copy : locals.emplace_back()) = kept;
  }
  return locals;
}

std::vector<values::Shown> as_in_cython(std::vector<values::Shown> locals) {
  constexpr std::string_view lost = "<optimized out>";
  for (values::Shown& each : locals) {
    each.name = std::string(cython_source_variable(each.name));
    // What is left of its structure can still be opened.
    if (each.type == "__Pyx_memviewslice" && contains(each.text, lost)) each.text = lost;
  }
  return locals;
}

std::string as_in_c(Inferior& inferior, const FrameRef& frame, NativeFrame& view,
                    const std::string& expression) {
  if (!is_cythons(inferior, frame)) return expression;
  const CythonVariables locals = cython_variables_in(view);
  std::string result;
  for (std::size_t at = 0; at < expression.size();) {
    const bool is_quoted = expression[at] == '"' || expression[at] == '\'';
    std::size_t end = is_quoted ? values::end_of_group(expression, at) : at + 1;
    while (is_in_word(expression[at]) && end < expression.size() && is_in_word(expression[end]))
      ++end;
    const std::string word = expression.substr(at, end - at);
    const bool is_member = result.ends_with('.') || result.ends_with("->");
    result += is_member ? word : word_in_c(word, locals);
    at = end;
  }
  return result;
}

}  // namespace sonde
