#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inferior/inferior.h"
#include "values/paths.h"
#include "values/shown.h"

namespace sonde {

// C and C++ values. gdb evaluates an expression; where the result is in memory and its type is in
// the frame's debug information, Sonde reads it from there.
class NativeValues {
 public:
  explicit NativeValues(Inferior& inferior);
  NativeValues(const NativeValues&) = delete;
  NativeValues& operator=(const NativeValues&) = delete;
  ~NativeValues() = default;

  // What it shows can be opened for as long as this object lives.
  [[nodiscard]] const values::Scene& scene() const { return scene_; }

  values::Shown evaluate(const FrameRef& frame, const std::string& expression, bool may_run_code);
  bool is_true(const FrameRef& frame, const std::string& written);
  // In plain C, with addresses in place of what only Sonde can follow, such as `v[2]`.
  std::string for_gdb(const FrameRef& frame, NativeFrame& view, const std::string& expression);
  std::vector<values::Shown> locals(const FrameRef& frame);
  // Before the process runs.
  void release() { users_modules_.reset(); }

 private:
  const std::vector<ModulePtr>& users_modules();
  values::Resolved resolve(NativeFrame& view, const std::string& expression, bool may_run_code);
  values::Shown evaluate(const FrameRef& frame, NativeFrame& view, const std::string& expression,
                         bool may_run_code);
  values::Operand operand_of(NativeFrame& view, const NativeValue& value);
  values::Shown show(const FrameRef& frame, NativeFrame& view, const NativeValue& value);

  Inferior& inferior_;
  values::Scene scene_;
  std::optional<std::vector<ModulePtr>> users_modules_;
};

}  // namespace sonde
