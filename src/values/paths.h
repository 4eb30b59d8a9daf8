// `v[2]`, `table["key"]`, `owner->member`, `*maybe`, `v.size()`, `name == "text"` and
// `pointer@(2, 3)`, answered from memory. For gdb each is a call, of a function that is often
// inlined away, and that may insert.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "values/arrays/slice.h"
#include "values/shown.h"

namespace sonde::values {

// What a part of an expression stands for. At most one of the first four is set.
struct Operand {
  std::optional<Object> object;
  std::optional<Object> pointee;  // of a pointer that is not itself in memory
  std::optional<Array> array;
  std::optional<std::size_t> number;
  bool is_resolved = false;  // it is a path itself, in parentheses
};

// What only the frame's own evaluator knows.
struct Evaluator {
  std::function<Operand(const std::string& expression)> operand;
  NumberOf number;
  std::function<std::string(const std::string& expression)> text;
};

struct Resolved {
  std::string expression;        // with addresses in place of the paths
  std::optional<Operand> whole;  // if the expression is one path
};

Resolved resolve_paths(std::string_view expression, const Scene& scene, const Evaluator& evaluator);

}  // namespace sonde::values
