#pragma once

#include <functional>
#include <optional>

#include "control/process_state.h"
#include "inferior/code_runner.h"

namespace sonde {

class CallPlan;
struct ProgramImage;

// Runs a `CallPlan` to its end, since its caller needs the result. The process is in the state
// `calling` meanwhile: it handles no event, so an exec or an exit waits until the call has unwound.
class InferiorCall final : public CodeRunner {
 public:
  InferiorCall(ProgramImage& image, ProcessState& state) : image_(image), state_(state) {}

  std::optional<ThreadId> python_runner_for(ThreadId wanted) override;
  std::optional<agent::Evaluation> run_job(ThreadId thread, const agent::Job& job) override;
  void run_code(ThreadId thread, Address start, Address trap, Address sp) override;
  void run_until(const std::function<bool(const agent::Request&)>& is_awaited,
                 std::optional<ThreadId> only) override;
  void with_calls(const std::function<void()>& evaluation) override;

 private:
  class Scope;

  void run_to_end(CallPlan& plan);
  std::optional<agent::Evaluation> run_from(ThreadId thread, Address start, Address trap,
                                            Address sp, const std::optional<agent::Job>& job);

  ProgramImage& image_;
  ProcessState& state_;
};

}  // namespace sonde
