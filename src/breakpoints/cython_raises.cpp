#include "breakpoints/cython_raises.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "inspect/native_values.h"
#include "inspect/python_evaluation.h"
#include "target/cython.h"

namespace sonde {

std::vector<Address> cython_raise_sites(Module& module) {
  std::vector<Address> sites;
  if (!UserCode::glue_of(module).empty() || module.file() == nullptr ||
      !module.file()->has_debug_info())
    return sites;
  for (const Symbol& symbol : module.file()->functions_containing("__Pyx_AddTraceback")) {
    if (contains(symbol.name, ".cold") || module.debug_info() == nullptr) continue;
    const Address site = module.loaded(module.debug_info()->after_prologue(symbol.address));
    const std::string& c_file = module.scopes_at(site).back().file;
    if (is_regular_file(c_file) && !contains(c_file, "-packages/")) sites.push_back(site);
  }
  return sites;
}

std::optional<CythonRaise> examine_cython_raise(const Location& location, Inferior& inferior,
                                                CodeRunner& runner, const ThreadRef& thread) {
  const std::optional<cpython::PythonThread> python = inferior.python_thread(thread.thread);
  const Stack& stack = inferior.stack(thread);
  const auto raiser =
      std::ranges::find_if(stack.frames, [](const StackFrame& each) { return each.machine > 0; });
  if (!python || stack.first_python() == nullptr || raiser == stack.frames.end() ||
      !CythonMap::is_source(raiser->shown.file))
    return std::nullopt;
  const int depth = stack.first_python()->python.value_or(cpython::PythonFrame{}).depth;
  const MachineFrame& machine = stack.machine[raiser->machine];
  InlinePosition position{
      machine.module->scopes_at(machine.registers.code_address())[raiser->inline_level].id};
  const FrameRef in_runtime{thread, static_cast<std::size_t>(raiser - stack.frames.begin()) - 1};

  NativeValues values(inferior);
  const auto number = [&](const std::string& expression) -> std::int64_t {
    try {
      return parse_integer(
                 values.evaluate(in_runtime, fmt::format("(long)({})", expression), false).text)
          .value_or(0);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
      return 0;  // another version's field, or optimised out
    }
  };
  // The module's own debug information has the layout of the thread's state.
  const auto pending = [&](const char* field) {
    return number(fmt::format("((struct _ts*){:#x})->{}", python->state, field));
  };
  position.line = static_cast<int>(number("py_line"));
  const std::int64_t type = pending("curexc_type");
  const std::int64_t value = pending(type != 0 ? "curexc_value" : "current_exception");
  if (type == 0 && value == 0) return std::nullopt;
  const std::string question = fmt::format("$raised_in_cython({} {} {} {})", type, value,
                                           pending("curexc_traceback"), location.name);
  const std::optional<values::Shown> answer =
      evaluate_in_python(inferior, runner, values.scene(), thread, depth, question, "");
  if (!answer || answer->text.empty()) return std::nullopt;
  return CythonRaise{answer->text, position};
}

}  // namespace sonde
