#include "inspect/in_frame.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/brackets.h"
#include "base/error.h"
#include "inferior/openmp.h"
#include "inspect/python_evaluation.h"
#include "target/cython.h"

namespace sonde {
namespace {

using expr::Mode;
using values::Shown;

// gdb's own gcore leaves zeros for a mapping that has a guard page in it. No real frame lies in a
// page of zeros, since it has a return address.
void require_stack_in_core(const Memory& core, const MachineFrame& frame) {
  using Page = std::array<char, 4096>;
  if (frame.cfa == 0 || core.try_read<Page>((frame.cfa - 1) & ~(sizeof(Page) - 1)) != Page{})
    return;
  expr::fail("the core has only zeros for this frame's stack",
             "Save cores with --save-core or Sonde's `gcore`.");
}

}  // namespace

NativeValues::InFrame::InFrame(NativeValues& owner, const FrameRef& ref, Mode mode,
                               NativeFrame* view)
    : owner_(owner), ref_(ref), mode_(mode), view_(view) {
  const Stack& stack = owner.inferior_.stack(ref.thread);
  const StackFrame& frame = stack.frames.at(ref.index);
  machine_ = stack.machine[frame.machine];
  is_in_kernel_ = frame.shown.kind == FrameKind::device;
  if (owner.inferior_.core) require_stack_in_core(owner.inferior_.memory, machine_);
  if (machine_.module)
    names_ = expr::Names::at(*machine_.module, machine_.registers.code_address(),
                             frame.inline_level, frame.shown.line);
  if (!names_) {
    fortran_ = expr::fortran::Scope::at(machine_, frame.inline_level, owner.temporaries_);
    if (!fortran_) return;
    fortran_->gdb = this;
    fortran_->callers = [&inferior = owner.inferior_, ref, first = frame.machine] {
      std::vector<MachineFrame> frames = stack_with_parents(inferior, ref.thread).machine;
      frames.erase(frames.begin(), frames.begin() + static_cast<std::ptrdiff_t>(first));
      return frames;
    };
    return;
  }
  evaluator_.emplace(*names_, machine_, owner.scene_, owner.temporaries_, *this, mode);
  if (CythonMap::is_source(frame.shown.file)) cython_.emplace(*evaluator_, frame.shown.file);
}

std::optional<std::pair<Address, std::string>> NativeValues::InFrame::number_in_fortran(
    const std::string& expression) {
  using expr::fortran::Category;
  if (!fortran_) return std::nullopt;
  const expr::fortran::Datum datum =
      expr::fortran::Evaluator(*fortran_, mode_).evaluate(expr::fortran::parse(expression));
  require_value(datum, expression);
  if (expr::Temporaries::holds(datum.address))
    expr::fail(fmt::format("{} is not a place in memory", expression));
  const bool is_whole = datum.category == Category::integer || datum.category == Category::logical;
  if (!datum.axes.empty() || (!is_whole && datum.category != Category::real))
    expr::fail(fmt::format("{} is not one integer, real or logical", expression),
               "Watch one element or component, or z%re.");
  if (!is_whole) return std::pair(datum.address, std::string(datum.size == 4 ? "float" : "double"));
  return std::pair(datum.address, std::string(datum.size == 8   ? "long"
                                              : datum.size == 4 ? "int"
                                              : datum.size == 2 ? "short"
                                                                : "signed char"));
}

Shown NativeValues::InFrame::evaluate(const std::string& expression) {
  if (const std::optional<expr::Node> node = in_fortran(expression)) {
    const expr::fortran::Datum datum = expr::fortran::Evaluator(*fortran_, mode_).evaluate(*node);
    return expr::fortran::show(owner_.scene_, *fortran_, datum,
                               node->kind == expr::Node::Kind::assignment ? "" : expression);
  }
  if (cython_) {
    const std::string source = with_number_assigned(expression);
    const std::optional<expr::Value> value = cython_->evaluate(source);
    Shown shown = value ? show_as_python(*value, expression) : in_python(source);
    if (evaluator_->had_effects()) shown.expression.clear();
    return shown;
  }
  if (!evaluator_) return by_gdb(expression, mode_ == Mode::run);
  const expr::Node node = parse(expression);
  const expr::Value value = evaluator_->evaluate(node);
  const bool is_variable = node.kind == expr::Node::Kind::name && value.spelling == node.text;
  if (is_variable && has_more_in_gdb(value) && can_gdb_reach()) return by_gdb(expression, false);
  Shown shown = show(value, evaluator_->had_effects() ? "" : expression);
  apply_printers(shown, value);
  if (is_variable) shown.type = type_name(node, value);
  return shown;
}

std::string NativeValues::InFrame::type_of(const std::string& expression) {
  if (in_fortran(expression)) return evaluate(expression).type;
  if (cython_) return evaluate(expression).type;
  if (!evaluator_) return type_of(expression, false);
  const expr::Node node = parse(expression);
  return type_name(node, evaluator_->evaluate(node));
}

bool NativeValues::InFrame::is_true(const std::string& condition) {
  if (const std::optional<expr::Node> node = in_fortran(condition))
    return expr::fortran::Evaluator(*fortran_, mode_).holds(*node);
  if (fortran_) return !expr::is_one_of(by_gdb(condition, true).text, ".FALSE. 0");
  if (cython_) {
    const std::string test = fmt::format("not ({})", condition);
    const std::optional<expr::Value> value = cython_->evaluate(test);
    return value ? !evaluator_->truth(*value) : in_python(test).text == "False";
  }
  if (evaluator_) return evaluator_->holds(parse(condition));
  bool holds = false;
  with_view([&](NativeFrame& view) { holds = view.is_true(condition); });
  return holds;
}

std::string NativeValues::InFrame::for_gdb(const std::string& expression) {
  if (!evaluator_) return expression;
  const std::optional<expr::Value> value =
      cython_ ? cython_->evaluate(expression) : evaluator_->evaluate(parse(expression));
  if (!value || (!value->is_place && !value->array))
    expr::fail(fmt::format("{} is not a place in memory", expression));
  return evaluator_->spell(*value);
}

std::optional<expr::Node> NativeValues::InFrame::in_fortran(const std::string& expression) {
  if (!fortran_) return std::nullopt;
  expr::Node node = expr::fortran::parse(expression);
  return expr::fortran::needs_gdb(node, *fortran_) ? std::nullopt : std::optional(std::move(node));
}

expr::Node NativeValues::InFrame::parse(const std::string& expression) {
  expr::Names& names = names_.value();
  return expr::parse(expression, names.language(),
                     [&](const std::string& name) { return names.meaning_of(name); });
}

std::string NativeValues::InFrame::with_number_assigned(const std::string& statement) {
  const std::optional<Assignment> parts = cut_assignment(statement);
  expr::CythonScope& scope = cython_.value();
  if (!parts || !scope.is_in_c(parts->target) || scope.is_in_c(statement)) return statement;
  const Shown number = in_python(std::string(parts->value));
  std::string simpler = fmt::format("{} {} {}", parts->target, parts->sign, number.text);
  if (!scope.is_in_c(simpler))
    expr::fail(fmt::format("a C variable can't be given {}", number.text));
  return simpler;
}

Shown NativeValues::InFrame::by_gdb(const std::string& expression, bool may_run_code) {
  Shown shown;
  with_view([&](NativeFrame& view) {
    shown = owner_.show(ref_, view, view.evaluate(expression, may_run_code));
  });
  return shown;
}

Shown NativeValues::InFrame::in_python(const std::string& source) {
  if (mode_ != Mode::run || owner_.runner_ == nullptr)
    throw WouldRunCode("that would run code in the program");
  const std::string request = cython_.value().request_for(source);
  const std::vector<StackFrame>& frames = owner_.inferior_.stack(ref_.thread).frames;
  const auto caller =
      std::find_if(frames.begin() + static_cast<std::ptrdiff_t>(ref_.index), frames.end(),
                   [](const StackFrame& each) { return each.python.has_value(); });
  const std::optional<Shown> result =
      caller == frames.end()
          ? std::nullopt
          : evaluate_in_python(owner_.inferior_, *owner_.runner_, owner_.scene_, ref_.thread,
                               caller->python.value().depth, request, "");
  if (!result)
    expr::fail("Python can't safely run where the program has stopped",
               "Variables, and expressions of C values, can still be read.");
  return *result;
}

}  // namespace sonde
