#include "control/reverse/line_goal.h"

#include <algorithm>

#include "base/error.h"
#include "target/names.h"

namespace sonde {
namespace {

// Only its return address is left on the stack.
bool is_about_to_return(const MachineFrame& frame) {
  DebugInfo* info = frame.module ? frame.module->debug_info() : nullptr;
  return info != nullptr && frame.registers.sp() + sizeof(Address) >= frame.cfa &&
         !info->in_prologue(frame.module->in_file(frame.registers.code_address()));
}

}  // namespace

LineGoal::LineGoal(Inferior& inferior, const StepRequest& request, bool is_backwards)
    : inferior_(inferior), request_(request), is_backwards_(is_backwards) {
  const Stack& stack = inferior.stack(request.frame.thread);
  const auto is_kernels = [&](std::size_t index) {
    return index < stack.frames.size() && stack.frames[index].shown.kind == FrameKind::device;
  };
  const bool enters = request.kind == StepKind::into && request.target.empty();
  const std::size_t start =
      enters || !is_kernels(request.frame.index) ? stack.first_shown() : request.frame.index;
  const StackFrame& origin = stack.frames.at(start);
  const MachineFrame& machine = stack.machine[origin.machine];
  sp_ = machine.registers.sp();
  cfa_ = machine.cfa;
  const bool leaves = request.kind == StepKind::out;
  if (request.kind != StepKind::into) floor_ = leaves && !origin.shown.inlined ? cfa_ : sp_;
  // The thread's latest line is then this function's last, though its frame was deeper.
  if (is_backwards && !leaves && is_about_to_return(machine)) floor_ = 0;
  bool has_caller = false;
  for (std::size_t index = start; is_kernels(index); ++index) {
    const StackFrame& frame = stack.frames[index];
    const MachineFrame& holder = stack.machine[frame.machine];
    if (!holder.module || frame.shown.hidden()) continue;
    const std::vector<Scope>& scopes = holder.module->scopes_at(holder.registers.code_address());
    if (frame.inline_level >= scopes.size()) continue;
    const std::uint64_t scope = scopes[frame.inline_level].id;
    if (index == start) origin_ = {sp_, scope, frame.shown.line};
    if (index != start || !leaves) open_scopes_.insert(scope);
    has_caller = has_caller || index != start;
  }
  if (!is_backwards) previous_ = origin_;
  if (is_backwards && leaves && !has_caller) {
    throw Error(ErrorCode::wrong_state, "can't go back: this frame's caller is host code.",
                "`reverse-continue` goes to the beginning of the launch.");
  }
}

void LineGoal::describe(sonde_cpu::abi::TravelRequest& request) const {
  request.lists_lines = 1;
  request.lists_returns = !is_backwards_ && request_.kind == StepKind::out ? 1 : 0;
  request.lowest_frame = floor_;
}

std::optional<Scope> LineGoal::scope_at(Address pad) {
  const ModulePtr module = inferior_.modules().at(pad);
  DebugInfo* info = module ? module->debug_info() : nullptr;
  if (info == nullptr || info->in_prologue(module->in_file(pad))) return std::nullopt;
  const std::vector<Scope>& scopes = module->scopes_at(pad);
  const auto shown = std::ranges::find_if(scopes, [&](const Scope& scope) {
    const bool is_passed_over =
        request_.kind != StepKind::into && scope.inlined && !open_scopes_.contains(scope.id);
    return !is_passed_over && inferior_.user_code.is_users(*module, scope);
  });
  return shown != scopes.end() ? std::optional(*shown) : std::nullopt;
}

// The runtime takes a return from an inlined call for the start of a line.
void LineGoal::keep_stops(std::vector<Finding>& findings) {
  if (is_backwards_) previous_ = {};
  const bool finishes = !is_backwards_ && request_.kind == StepKind::out;
  std::erase_if(findings, [&](const Finding& finding) {
    if (finding.kind == Finding::Kind::function_entry) previous_ = {};
    if (finding.kind != Finding::Kind::line) return false;
    const std::optional<Scope> scope = scope_at(finding.pc);
    if (!scope) return true;
    const Address frame = is_in_origin(finding.frame) ? sp_ : finding.frame;
    const Line before = std::exchange(previous_, {frame, scope->id, scope->line});
    return !finishes && before.frame == frame && before.scope == scope->id &&
           before.number == scope->line;
  });
}

std::optional<InlinePosition> LineGoal::ends_step(const Finding& finding) {
  if (finding.frame < floor_) return std::nullopt;
  // Past a function's entry, frames at that depth are other calls.
  if (finding.kind == Finding::Kind::function_entry) {
    if (request_.kind != StepKind::into) floor_ = finding.frame + 1;
    return std::nullopt;
  }
  const Scope scope = scope_at(finding.pc).value();
  const bool is_own = is_in_origin(finding.frame) && scope.id == origin_.scope;
  if (request_.kind == StepKind::out && is_own) return std::nullopt;
  if (request_.kind == StepKind::until && is_own &&
      scope.line < (request_.line > 0 ? request_.line : origin_.number + 1))
    return std::nullopt;
  if (!request_.target.empty() && finding.frame < sp_ &&
      !name_matches(scope.name, request_.target, false))
    return std::nullopt;
  return InlinePosition{scope.id};
}

}  // namespace sonde
