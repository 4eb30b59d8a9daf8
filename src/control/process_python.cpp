// What only the interpreter itself can tell about a stopped program.
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "breakpoints/exceptions.h"
#include "control/process.h"
#include "target/procfs.h"
#include "values/arrays/numpy.h"

namespace sonde {

// Nothing if Python can't run here without letting other threads run too.
std::optional<std::string> Process::ask_python(const FrameRef& ref, agent::Job::Kind question,
                                               const std::string& source) {
  const std::vector<StackFrame>& frames = stopped_inferior().stack(ref.thread).frames;
  std::size_t index = ref.index;
  while (index < frames.size() && !frames[index].python) ++index;
  if (index >= frames.size() || doom_) return std::nullopt;
  const int depth = frames[index].python->depth;
  const ThreadId thread = inferior_.launcher_of(ref.thread);
  const std::optional<ThreadId> holder = python_.gil_holder();
  const bool is_threads_own = question != agent::Job::Kind::read_source;
  const std::optional<ThreadId> runner = python_.runner_for(thread);
  if (!runner || (holder && holder != runner) || (is_threads_own && runner != thread)) {
    return std::nullopt;
  }
  const std::optional<agent::Evaluation> answer = excursions_.run_job(
      *runner, {question, inferior_.tracer->registers(thread).thread_pointer, depth, source});
  return answer && !answer->failed ? std::optional(answer->text) : std::nullopt;
}

// Empty outside PyTorch's backward pass.
std::string Process::forward_line(const Stop& stop) {
  if (stop.reason != StopReason::breakpoint || is_on_gpu(stop.frame.thread) ||
      !is_in_backward(inferior_.stack(stop.frame.thread))) {
    return {};
  }
  const auto node = ask_python({stop.frame.thread}, agent::Job::Kind::evaluate, "$origin()");
  return node ? "in " + *node : "";
}

// JAX and TensorFlow keep their arrays in structures that change with each release, so they are
// asked.
std::vector<Variable> Process::locals(const FrameRef& frame) {
  std::vector<Variable> variables = inspector().locals(frame);
  std::vector<Variable*> opaque;
  std::string names;
  for (Variable& each : variables) {
    const std::string& type = each.value.type;
    if (type != "ArrayImpl" && type != "EagerTensor" && type != "ResourceVariable") continue;
    opaque.push_back(&each);
    names += each.name + " ";
  }
  if (opaque.empty() || !python_.running || is_stopped_on_gpu() ||
      !inferior_.stack(frame.thread).frames.at(frame.index).python) {
    return variables;
  }
  const std::string answer =
      ask_python(frame, agent::Job::Kind::evaluate, "$arrays(" + names + ")").value_or("");
  const std::vector<std::string_view> lines = split(answer, '\n');
  for (std::size_t i = 0; i < opaque.size() && i < lines.size(); ++i) {
    if (lines[i].empty()) continue;
    values::Shown shown =
        values::show(inspector_.scene(), values::parse_listed_array(lines[i]), opaque[i]->name);
    shown.type = opaque[i]->value.type;
    opaque[i]->value = inspector_.describe(shown);
  }
  return variables;
}

std::string Process::source(const FrameRef& frame) {
  return ask_python(frame, agent::Job::Kind::read_source).value_or("");
}

std::vector<Task> Process::tasks(const ThreadRef& thread) {
  const std::optional<std::string> answer = ask_python({thread}, agent::Job::Kind::list_tasks);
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
