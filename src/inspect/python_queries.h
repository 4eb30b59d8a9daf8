#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inferior/code_runner.h"
#include "inferior/inferior.h"

namespace sonde {

// What only the interpreter itself can tell about a stopped program. The user has not asked for any
// code to run, so a question is put only where no other thread need run for it.
class PythonQueries {
 public:
  PythonQueries(Inferior& inferior, CodeRunner& runner) : inferior_(inferior), runner_(runner) {}

  // Cleared at a stop where nothing may run, such as a crash.
  bool allowed = true;

  // In the first Python frame from `frame` outwards. Nothing if Python can't run there.
  std::optional<std::string> ask(const FrameRef& frame, agent::Job::Kind question,
                                 const std::string& source = {});
  // As in `Session`.
  std::string source(const FrameRef& frame);
  std::vector<Task> tasks(const ThreadRef& thread);
  // "in MulBackward0, made at train.py:7". Empty outside PyTorch's backward pass.
  std::string forward_line(const ThreadRef& thread);

 private:
  Inferior& inferior_;
  CodeRunner& runner_;
};

}  // namespace sonde
