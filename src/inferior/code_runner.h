#pragma once

#include <functional>
#include <optional>

#include "base/ids.h"
#include "runtime/agent/protocol.h"

namespace sonde {

// Runs code in a halted process, for the layers below run control. Each function returns with the
// process halted again, or throws ErrorCode::program_gone. Breakpoints don't stop the code.
class CodeRunner {
 public:
  CodeRunner() = default;
  CodeRunner(const CodeRunner&) = delete;
  CodeRunner& operator=(const CodeRunner&) = delete;
  virtual ~CodeRunner() = default;

  // A thread that can safely run Python for `wanted`, preferably itself. This loads the agent into
  // an attached process.
  virtual std::optional<ThreadId> python_runner_for(ThreadId wanted) = 0;
  // The job is never abandoned halfway: restoring the registers then would corrupt the interpreter.
  virtual std::optional<agent::Evaluation> run_job(ThreadId thread, const agent::Job& job) = 0;
  // Runs code that keeps every register and ends in the trap at `trap`, with its stack below `sp`.
  virtual void run_code(ThreadId thread, Address start, Address trap, Address sp) = 0;
  // Runs every thread, or `only` one, until a request of the agent's `is_awaited`.
  virtual void run_until(const std::function<bool(const agent::Request&)>& is_awaited,
                         std::optional<ThreadId> only) = 0;
  // For evaluations in which the back end may call functions of the program.
  virtual void with_calls(const std::function<void()>& evaluation) = 0;
};

}  // namespace sonde
