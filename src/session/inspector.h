#pragma once

#include <optional>
#include <vector>

#include "gdb/values.h"
#include "session/python_link.h"

namespace sonde {

// The values of a stopped process, in each frame's language.
class Inspector {
 public:
  Inspector(Debuggee& debuggee, PythonLink& python, Excursions& excursions)
      : debuggee_(debuggee), python_(python), excursions_(excursions) {}

  static ProcessId owner_of(std::uint64_t handle);

  std::vector<Variable> locals(const FrameRef& frame);
  std::vector<Variable> globals(const FrameRef& frame);
  std::vector<Variable> registers(const FrameRef& frame);
  std::vector<Variable> children(std::uint64_t handle, std::size_t start, std::size_t count);
  Value evaluate(const FrameRef& frame, const std::string& expression, bool may_run_code);
  Value assign(const FrameRef& frame, const std::string& target, const std::string& expression);
  std::string gdb_command(const FrameRef& frame, const std::string& command);
  Value describe(const cpython::PythonValue& value, const std::string& expression);

  // Before the process runs.
  void forget_handles();

 private:
  struct Openable {
    FrameRef frame;
    std::optional<gdb::NativeValue> native;
    Address object = 0;
    std::string expression;
  };

  StackFrame frame_at(const FrameRef& frame);
  std::uint64_t keep(Openable openable);
  gdb::Values& native();
  Value describe(const FrameRef& frame, const gdb::NativeValue& value);
  std::vector<Variable> describe(const FrameRef& frame,
                                 const std::vector<gdb::NativeValue>& values);
  std::vector<Variable> describe(const std::vector<cpython::PythonVariable>& variables,
                                 const std::optional<std::string>& parent);
  Value evaluate_python(const FrameRef& frame, const std::string& source, bool may_run_code);

  Debuggee& debuggee_;
  PythonLink& python_;
  Excursions& excursions_;
  std::optional<gdb::Values> native_;
  std::vector<Openable> openables_;
  std::uint32_t first_handle_ = 1;
};

}  // namespace sonde
