#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "expr/evaluator.h"
#include "inferior/code_runner.h"
#include "inferior/inferior.h"
#include "values/shown.h"

namespace sonde {

// The values of C, C++, Cython and Fortran frames, by Sonde's own evaluator. A frame of another
// language, or with no debug information, is left to the back end.
class NativeValues {
 public:
  // Without `runner`, nothing that would run code can be evaluated.
  explicit NativeValues(Inferior& inferior, CodeRunner* runner = nullptr);
  NativeValues(const NativeValues&) = delete;
  NativeValues& operator=(const NativeValues&) = delete;
  ~NativeValues() = default;

  // What it shows can be opened until `release`.
  [[nodiscard]] const values::Scene& scene() const { return scene_; }

  values::Shown evaluate(const FrameRef& frame, const std::string& expression, bool may_run_code);
  values::Shown assign(const FrameRef& frame, const std::string& target,
                       const std::string& expression);
  // Nothing is evaluated.
  std::string type_of(const FrameRef& frame, const std::string& expression);
  bool is_true(const FrameRef& frame, const std::string& condition);
  // The place that the expression names, as the back end can take it.
  std::string for_gdb(const FrameRef& frame, const std::string& expression);
  // In a Fortran frame, whose syntax the back end's watchpoints don't take: the number that the
  // expression names, with its type in C. Nothing in any other frame.
  std::optional<std::pair<Address, std::string>> number_in_fortran(const FrameRef& frame,
                                                                   const std::string& expression);
  std::vector<values::Shown> locals(const FrameRef& frame);
  // The objects that calls return are destroyed once `use` has ended, so it can read all of them.
  void keeping_results(const std::function<void()>& use);
  // Before the process runs.
  void release();

 private:
  class InFrame;

  const std::vector<ModulePtr>& users_modules();
  void in_frame(const FrameRef& frame, expr::Mode mode, const std::function<void(InFrame&)>& use);
  values::Shown show(const FrameRef& frame, NativeFrame& view, const NativeValue& value);

  Inferior& inferior_;
  CodeRunner* runner_;
  expr::Temporaries temporaries_;
  values::Scene scene_;
  std::optional<std::vector<ModulePtr>> users_modules_;
  std::vector<std::pair<FrameRef, expr::Leftovers>> leftovers_;
  bool keeps_results_ = false;
};

}  // namespace sonde
