#include "inspect/python_queries.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "inferior/safe_threads.h"
#include "target/procfs.h"

namespace sonde {

std::optional<std::string> PythonQueries::ask(const FrameRef& ref, agent::Job::Kind question,
                                              const std::string& source) {
  const std::vector<StackFrame>& frames = inferior_.stack(ref.thread).frames;
  std::size_t index = ref.index;
  while (index < frames.size() && !frames[index].python) ++index;
  if (index >= frames.size() || !allowed) return std::nullopt;
  const int depth = frames[index].python->depth;
  const ThreadId thread = inferior_.launcher_of(ref.thread);
  const std::optional<ThreadId> holder = gil_holder(inferior_);
  const bool is_threads_own = question != agent::Job::Kind::read_source;
  const std::optional<ThreadId> runner = runner_.python_runner_for(thread);
  if (!runner || (holder && holder != runner) || (is_threads_own && runner != thread)) {
    return std::nullopt;
  }
  const std::optional<agent::Evaluation> answer = runner_.run_job(
      *runner, {question, inferior_.registers(thread).thread_pointer, depth, source});
  return answer && !answer->failed ? std::optional(answer->text) : std::nullopt;
}

std::string PythonQueries::forward_line(const ThreadRef& thread) {
  const auto is_engine = [](const StackFrame& frame) {
    return frame.shown.function.starts_with("torch::autograd::Engine::evaluate_function");
  };
  if (std::ranges::none_of(inferior_.stack(thread).frames, is_engine)) return {};
  const auto node = ask({thread}, agent::Job::Kind::evaluate, "$origin()");
  return node ? "in " + *node : "";
}

std::string PythonQueries::source(const FrameRef& frame) {
  return ask(frame, agent::Job::Kind::read_source).value_or("");
}

std::vector<Task> PythonQueries::tasks(const ThreadRef& thread) {
  const std::optional<std::string> answer = ask({thread}, agent::Job::Kind::list_tasks);
  if (!answer) {
    throw Error(ErrorCode::wrong_state, "this thread can't run Python where it has stopped",
                "Stop it on a Python line; `threads` shows the others.");
  }
  const std::vector<std::string_view> fields = split(*answer, '\0');
  const auto number = [&](std::size_t at) {
    return static_cast<int>(parse_integer(fields[at]).value_or(0));
  };
  const std::string folder = procfs::working_folder(inferior_.id);
  std::vector<Task> tasks;
  // Three fields for a task, and then three for each of its frames.
  for (std::size_t at = 0; at + 2 < fields.size();) {
    Task& task = tasks.emplace_back(Task{std::string(fields[at]), number(at + 1) != 0});
    int frames_left = number(at + 2);
    for (at += 3; frames_left > 0 && at + 2 < fields.size(); at += 3, --frames_left) {
      const std::string_view file = fields[at + 1];
      task.frames.push_back(
          {FrameKind::python, std::string(fields[at]),
           file.starts_with('<') ? std::string(file) : absolute_path(file, folder),
           number(at + 2)});
    }
  }
  return tasks;
}

}  // namespace sonde
