#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "inspect/frame_values.h"
#include "inspect/native_values.h"
#include "inspect/python_queries.h"

namespace sonde {

// The values of a stopped process, in each frame's language.
class Inspector final : public FrameValues {
 public:
  Inspector(Inferior& inferior, CodeRunner& runner, PythonQueries& queries)
      : inferior_(inferior), runner_(runner), queries_(queries), native_(inferior, &runner) {}

  [[nodiscard]] bool has_handle(std::uint64_t handle) const override {
    return (handle & gpu_bit) == 0;
  }
  std::vector<Variable> locals(const FrameRef& frame) override;
  std::vector<Variable> globals(const FrameRef& frame) override;
  std::vector<Variable> registers(const FrameRef& frame) override;
  std::vector<Variable> children(std::uint64_t handle, std::size_t start,
                                 std::size_t count) override;
  Value evaluate(const FrameRef& frame, const std::string& expression, bool may_run_code) override;
  Value assign(const FrameRef& frame, const std::string& target,
               const std::string& expression) override;
  std::string gdb_command(const FrameRef& frame, const std::string& command) override;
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
  void ask_for_opaque_arrays(const FrameRef& frame, std::vector<Variable>& variables);
  std::optional<values::Shown> ask_for_autograd_state(const FrameRef& ref,
                                                      std::string_view expression);
  values::Shown look_in_python(const FrameRef& frame, const std::string& source, bool may_run_code);

  Inferior& inferior_;
  CodeRunner& runner_;
  PythonQueries& queries_;
  NativeValues native_;
  std::vector<decltype(values::Shown::children)> openables_;
  std::uint32_t first_handle_ = 1;
};

}  // namespace sonde
