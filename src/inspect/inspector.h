#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "agent_link/python_link.h"
#include "inspect/native_values.h"

namespace sonde {

// The values of a stopped process, in each frame's language.
class Inspector {
 public:
  Inspector(Inferior& inferior, PythonLink& python, Excursions& excursions)
      : inferior_(inferior), python_(python), excursions_(excursions), native_(inferior) {}

  static ProcessId owner_of(std::uint64_t handle);

  std::vector<Variable> locals(const FrameRef& frame);
  std::vector<Variable> globals(const FrameRef& frame);
  std::vector<Variable> registers(const FrameRef& frame);
  std::vector<Variable> children(std::uint64_t handle, std::size_t start, std::size_t count);
  Value evaluate(const FrameRef& frame, const std::string& expression, bool may_run_code);
  Value assign(const FrameRef& frame, const std::string& target, const std::string& expression);
  std::string gdb_command(const FrameRef& frame, const std::string& command);
  Value describe(const values::Shown& shown);
  // What `evaluate` describes.
  values::Shown look(const FrameRef& frame, const std::string& expression, bool may_run_code);
  [[nodiscard]] const values::Scene& scene() const { return native_.scene(); }

  // Before the process runs.
  void forget_handles();

 private:
  StackFrame frame_at(const FrameRef& frame);
  std::vector<Variable> describe(const std::vector<values::Shown>& all);
  std::vector<Variable> describe(const std::vector<cpython::PythonVariable>& variables);
  values::Shown look_in_python(const FrameRef& frame, const std::string& source, bool may_run_code);

  Inferior& inferior_;
  PythonLink& python_;
  Excursions& excursions_;
  NativeValues native_;
  std::vector<decltype(values::Shown::children)> openables_;
  std::uint32_t first_handle_ = 1;
};

}  // namespace sonde
