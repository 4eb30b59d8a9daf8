#include "inspect/python_evaluation.h"

#include "base/error.h"
#include "values/arrays/numpy.h"
#include "values/python.h"

namespace sonde {

std::optional<values::Shown> evaluate_in_python(Inferior& inferior, CodeRunner& runner,
                                                const values::Scene& scene, const ThreadRef& thread,
                                                int depth, const std::string& source,
                                                const std::string& expression) {
  const ThreadId host = inferior.launcher_of(thread);
  const std::optional<ThreadId> chosen = runner.python_runner_for(host);
  const std::optional<agent::Evaluation> result =
      chosen ? runner.run_job(*chosen, {agent::Job::Kind::evaluate,
                                        inferior.registers(host).thread_pointer, depth, source})
             : std::nullopt;
  if (!result) return std::nullopt;
  if (result->failed) throw Error(ErrorCode::evaluation, result->text);
  if (result->type.empty()) return values::Shown();
  cpython::PythonValue value = inferior.python()->describe(result->object);
  if (!result->text.starts_with(agent::Evaluation::array_mark)) {
    value.text = result->text;
  } else if (result->text.size() > 1) {
    values::Shown shown = values::show(scene, values::parse_cuda_array(result->text.substr(1)), "");
    shown.type = result->type;
    return shown;
  }
  value.type = result->type;
  return values::show(scene, value, expression);
}

}  // namespace sonde
