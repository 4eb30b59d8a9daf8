#include "control/stepping/stepper.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/sort.h"
#include "breakpoints/native_locations.h"
#include "control/stepping/return_value.h"
#include "inferior/line_pads.h"
#include "inferior/openmp.h"
#include "target/names.h"

namespace sonde {
namespace {

// A wasted hit costs about 2 ms.
constexpr int hits_before_watching_return = 3;
constexpr int hits_before_giving_up_traps = 200;

bool is_by_instruction(StepKind kind) {
  return kind == StepKind::instruction || kind == StepKind::instruction_over;
}

// The frame that `finish` stops in: the next one that is shown, be it the user's or a library's.
// Inlined callers are passed over, since no return leads to them. 0 if there is none.
std::size_t caller_of(const Stack& stack, std::size_t index) {
  const StackFrame& callee = stack.frames[index];
  for (std::size_t i = index + 1; i < stack.frames.size(); ++i) {
    const StackFrame& frame = stack.frames[i];
    if (!frame.shown.hidden() && (frame.python || frame.machine != callee.machine)) return i;
  }
  return 0;
}

}  // namespace

Stepper::Stepper(Inferior& inferior, std::uint64_t id, const StepRequest& request)
    : inferior_(inferior),
      id_(id),
      kind_(request.kind),
      until_line_(request.line),
      target_(request.target) {
  const FrameRef& from = request.frame;
  const StepKind kind = request.kind;
  const ThreadRef thread = inferior.with_kernel(from.thread);
  // A step off the end of a parallel region goes on in the thread that began it.
  const Stack stack = stack_with_parents(inferior, thread);
  const std::size_t start = kind == StepKind::into ? stack.first_shown() : from.index;
  const StackFrame& origin = stack.frames.at(start);
  host_ = inferior.launcher_of(thread);
  if (origin.shown.kind == FrameKind::device) kernel_ = thread.kernel;
  enters_ = kind == StepKind::into;
  if (is_by_instruction(kind) && !origin.python) {
    plan_instruction(stack, origin);
    return;
  }
  // The slow part of `traps`, done while the step can still be cancelled.
  if (enters_ && target_.empty()) {
    for (const ModulePtr& module : inferior.modules().all())
      inferior.user_code.statements_in(*module);
  }
  if (!origin.python) watch(stack, origin, true, false);
  FrameKind inner_kind = origin.shown.kind;
  const std::size_t finishes_in = kind == StepKind::out ? caller_of(stack, start) : 0;
  bool has_caller = false;
  for (std::size_t i = start + 1; i < stack.frames.size(); ++i) {
    const StackFrame& frame = stack.frames[i];
    has_caller =
        has_caller || frame.is_users || i == finishes_in || (frame.python && !frame.shown.hidden());
    if (!frame.is_users && i != finishes_in) continue;
    // Coming back over a boundary, a step stops on the line that made the call.
    const bool crosses = std::exchange(inner_kind, frame.shown.kind) != frame.shown.kind;
    if (frame.python ||
        (!frames_.empty() && frames_.back().cfa == stack.machine[frame.machine].cfa))
      continue;
    watch(stack, frame, false, crosses || kind == StepKind::out || origin.shown.line == 0);
  }
  if (kind == StepKind::out && !has_caller) {
    throw Error(ErrorCode::wrong_state,
                "this is the outermost frame, so there is none to finish into", "Use `continue`.");
  }
  plan_python(thread, inferior.stack(thread), start);
}

bool Stepper::arrives_in_place() {
  if (frames_.empty() || !frames_.front().is_origin) return false;
  const Watched& frame = frames_.front();
  const auto is_statement = [&](Address address) {
    return std::ranges::binary_search(frame.statements, address);
  };
  const std::optional<Address> here = frame.is_interrupted && is_statement(frame.address)
                                          ? frame.address
                                          : pad_stopped_at(inferior_, frame.address);
  return here && is_statement(*here) && judge_statement(frame, *here) == Verdict::arrived;
}

void Stepper::watch(const Stack& stack, const StackFrame& frame, bool is_origin, bool ends_step) {
  const MachineFrame& machine = stack.machine[frame.machine];
  Watched watched{.module = machine.module,
                  .cfa = machine.cfa,
                  .address = machine.registers.code_address(),
                  .is_device = frame.shown.kind == FrameKind::device,
                  .is_origin = is_origin,
                  .is_interrupted = machine.registers.interrupted};
  if (machine.module) {
    const std::vector<Scope>& scopes = machine.module->scopes_at(watched.address);
    watched.scopes.assign(scopes.begin() + static_cast<std::ptrdiff_t>(frame.inline_level),
                          scopes.end());
    watched.scopes.front().line = frame.shown.line;
    const bool leaves_function = is_origin && kind_ == StepKind::out && !frame.shown.inlined;
    if (DebugInfo* info = machine.module->debug_info(); info != nullptr && !leaves_function) {
      watched.statements =
          machine.module->loaded(info->statements_around(machine.module->in_file(watched.address)));
    }
  }
  if (ends_step) watched.resumes_at = {machine.registers.pc(), machine.registers.sp()};
  const std::size_t caller = frame.machine + 1;
  if (caller < stack.machine.size() && caller != stack.kernel_machine_frames) {
    watched.returns_to = {stack.machine[caller].registers.pc(), machine.cfa};
  }
  if (is_origin && kind_ == StepKind::until && until_line_ > 0) {
    // The line may have no code.
    int nearest = 0;
    for (const Address address : watched.statements) {
      for (const Scope& scope : machine.module->scopes_at(address)) {
        const bool closer = scope.line >= until_line_ && (nearest == 0 || scope.line < nearest);
        if (scope.id == watched.scopes.front().id && closer) nearest = scope.line;
      }
    }
    until_line_ = std::max(nearest, until_line_);
  }
  frames_.push_back(std::move(watched));
}

// For a frame that isn't running: its next instruction is the one that it resumes at.
void Stepper::plan_instruction(const Stack& stack, const StackFrame& origin) {
  watch(stack, origin, true, true);
  Watched& frame = frames_.front();
  frame.statements.clear();
  if (kernel_) frame.resumes_at->pc = past_pad(inferior_, frame.resumes_at->pc);
}

void Stepper::plan_python(const ThreadRef& thread, const Stack& stack, std::size_t start) {
  const auto rest = std::span(stack.frames).subspan(start);
  const bool from_python = rest.front().python.has_value();
  const bool finishes = kind_ == StepKind::out;
  auto frame = std::ranges::find_if(rest, [&](const StackFrame& each) {
    return each.python && (each.is_users || from_python || (finishes && !each.shown.hidden()));
  });
  if (frame == rest.end()) {
    frame = std::ranges::find_if(
        rest, [](const auto& each) { return each.python && !each.shown.hidden(); });
  }
  const bool enters = enters_ && !thread.kernel;
  if (frame == rest.end() && !enters) return;
  python_ = {.id = id_,
             .pthread = inferior_.registers(host_).thread_pointer,
             .enters = enters,
             .any_code = !inferior_.user_code.just_my_code(),
             .target = target_,
             .skipped = inferior_.user_code.skipped()};
  if (frame == rest.end()) return;
  python_->depth = frame->python->depth;
  python_->any_code = python_->any_code || !frame->is_users;
  python_->at_once = !from_python || is_by_instruction(kind_);
  python_->leaves = from_python && kind_ == StepKind::out;
  if (from_python && kind_ == StepKind::until) {
    python_->least_line = until_line_ > 0 ? until_line_ : frame->shown.line + 1;
  }
}

std::vector<Address> Stepper::entrances_in(Module& module) {
  UserCode& user_code = inferior_.user_code;
  if (target_.empty()) {
    const std::vector<Address>& statements = user_code.statements_in(module);
    return statements.empty() ? user_code.entries_without_lines(module) : module.loaded(statements);
  }
  std::vector<Address> entrances;
  if (!user_code.may_be_users(module)) return entrances;
  const Location target{.kind = Location::Kind::function, .name = target_};
  for (const NativePlace& place : find_in_module(target, module, user_code).places) {
    entrances.push_back(place.site.address);
  }
  targets_.insert(entrances.begin(), entrances.end());
  return entrances;
}

std::vector<Address> Stepper::traps() {
  traps_.clear();
  if (return_watchpoint_) return {};
  std::set<std::pair<Module*, std::uint64_t>> functions;
  for (const Watched& frame : frames_) {
    if (frame.statements.empty() ||
        !functions.emplace(frame.module.get(), frame.scopes.back().id).second)
      continue;
    traps_.insert(traps_.end(), frame.statements.begin(), frame.statements.end());
  }
  if (enters_) {
    for (const ModulePtr& module : inferior_.modules().all()) {
      const std::vector<Address> statements = entrances_in(*module);
      traps_.insert(traps_.end(), statements.begin(), statements.end());
    }
  }
  std::erase_if(traps_, [&](Address address) { return dropped_.contains(address); });
  for (const Watched& frame : frames_) {
    if (frame.resumes_at) traps_.push_back(frame.resumes_at->pc);
  }
  if (!frames_.empty() && frames_.front().returns_to)
    traps_.push_back(frames_.front().returns_to->pc);
  sort_runs(traps_);
  return traps_;
}

bool Stepper::has_trap_at(Address pc) const {
  return std::ranges::binary_search(traps_, pc);
}

bool Stepper::is_own(ThreadId thread) {
  return kernel_ ? inferior_.thread_ref(thread).kernel == kernel_ : thread == host_;
}

void Stepper::leave_frames(std::size_t count) {
  if (count == 0) return;
  frames_.erase(frames_.begin(), frames_.begin() + static_cast<std::ptrdiff_t>(count));
  dropped_.clear();
  wasted_hits_ = 0;
  if (kind_ == StepKind::until) kind_ = StepKind::over;
  target_.clear();
  targets_.clear();
  // What the kernel's other threads run is not the step's to enter.
  if (kernel_ && (frames_.empty() || !frames_.front().is_device)) {
    kernel_.reset();
    enters_ = false;
  }
}

Stepper::Verdict Stepper::on_trap(ThreadId thread, Address pc) {
  const MachineFrame here = inferior_.machine_frames(thread, 1).front();
  const bool own = is_own(thread);
  const auto is_here = [&](const std::optional<Landing>& landing) {
    return landing && landing->pc == pc && landing->sp == here.registers.sp();
  };
  bool has_returned = false;
  if (own && !frames_.empty() && is_here(frames_.front().returns_to)) {
    const Watched& left = frames_.front();
    if (kind_ == StepKind::out && left.is_origin && left.module && !left.scopes.front().inlined) {
      returned = read_return_value(inferior_, thread, *left.module, left.address);
    }
    leave_frames(1);
    has_returned = true;
  }
  for (std::size_t i = 0; i < frames_.size(); ++i) {
    const Watched& frame = frames_[i];
    if (frame.is_device && !own) continue;
    if (is_here(frame.resumes_at)) {
      // The call's line, though the next one may start at this address.
      if (!frame.scopes.empty() && !frame.is_origin)
        inline_position = {frame.scopes.front().id, frame.scopes.front().line};
      return Verdict::arrived;
    }
    if (frame.cfa == here.cfa && std::ranges::binary_search(frame.statements, pc)) {
      leave_frames(i);
      return judge_statement(frames_.front(), pc);
    }
  }
  if (has_returned) return Verdict::step_over;
  if (own && enters_ && here.module) return judge_callee(*here.module, pc);
  return waste(pc, own);
}

Stepper::Verdict Stepper::judge_statement(const Watched& frame, Address pc) {
  const std::vector<Scope>& scopes = frame.module->scopes_at(pc);
  const auto was_in = [&](const Scope& scope) {
    return std::ranges::find(frame.scopes, scope.id, &Scope::id);
  };
  const auto common = std::ranges::find_if(
      scopes, [&](const Scope& each) { return was_in(each) != frame.scopes.end(); });
  const auto is_users = [&](const Scope& scope) {
    return inferior_.user_code.is_users(*frame.module, scope);
  };
  const auto arrive = [&](const Scope& scope) {
    inline_position = {scope.id};
    return Verdict::arrived;
  };
  const bool in_prologue = frame.module->debug_info()->in_prologue(frame.module->in_file(pc));
  if (common != scopes.end() && !in_prologue) {
    const auto before = was_in(*common);
    const bool in_origin = frame.is_origin && before == frame.scopes.begin();
    bool moved = common->line != before->line || common->file != before->file;
    if (kind_ == StepKind::out) moved = !in_origin;
    if (kind_ == StepKind::until && in_origin) {
      moved = until_line_ > 0 ? common->line == until_line_ : common->line > before->line;
    }
    // An inlined header's lines can be filed under the function that uses it.
    const bool stoppable = is_users(*common) || (in_origin && common->file == before->file);
    if (moved && stoppable) return arrive(*common);
    const auto entered = std::find_if(std::make_reverse_iterator(common), scopes.rend(), is_users);
    const bool enters = enters_ && entered != scopes.rend();
    if (enters && (target_.empty() || name_matches(entered->name, target_, false)))
      return arrive(*entered);
  }
  // A recursive call would come here first.
  const Address in_file = frame.module->in_file(pc);
  if (enters_ && frame.module->debug_info()->after_prologue(in_file) == in_file)
    return Verdict::step_over;
  dropped_.insert(pc);
  return Verdict::go_on;
}

Stepper::Verdict Stepper::judge_callee(Module& module, Address pc) {
  if (targets_.contains(pc)) return Verdict::arrived;
  if (!target_.empty()) return waste(pc, true);
  if (module.debug_info() == nullptr &&
      !inferior_.user_code.entries_without_lines(module).empty()) {
    notice = inferior_.user_code.excuse(module);
  }
  const std::vector<Scope>& scopes = module.scopes_at(pc);
  const auto entered = std::find_if(scopes.rbegin(), scopes.rend(), [&](const Scope& scope) {
    return inferior_.user_code.is_users(module, scope);
  });
  if (entered != scopes.rend() && !module.debug_info()->in_prologue(module.in_file(pc))) {
    inline_position = {entered->id};
    return Verdict::arrived;
  }
  return dropped_.insert(pc).second ? Verdict::go_on : waste(pc, true);
}

Stepper::Verdict Stepper::waste(Address pc, bool own) {
  if (++wasted_hits_ % hits_before_watching_return != 0) return Verdict::step_over;
  // Until a parked kernel thread runs again, it can enter nothing.
  if ((!enters_ || kernel_) && watch_return_address()) return Verdict::go_on;
  wants_to_run_alone_ = !own && !kernel_;
  if (enters_ && !own && wasted_hits_ > hits_before_giving_up_traps) dropped_.insert(pc);
  return Verdict::step_over;
}

// Nothing can end the step until the call that the frame is in comes back. So every trap is lifted,
// and a debug register waits for the call's return address to be read, as a return or an exception
// must.
bool Stepper::watch_return_address() {
  if (frames_.empty()) return false;
  const Stack& stack = inferior_.stack({inferior_.id, host_, kernel_});
  const auto frame = std::ranges::find(stack.machine, frames_.front().cfa, &MachineFrame::cfa);
  if (frame == stack.machine.end() || frame->registers.saved_at[arch::pc_register] == 0)
    return false;
  return_watchpoint_ = inferior_.backend->watch_word(frame->registers.saved_at[arch::pc_register]);
  return return_watchpoint_.has_value();
}

void Stepper::on_watchpoint(int number) {
  if (return_watchpoint_ == number) remove_watchpoint();
}

void Stepper::remove_watchpoint() {
  if (const auto number = std::exchange(return_watchpoint_, std::nullopt))
    inferior_.backend->remove_watchpoint(*number);
}

}  // namespace sonde
