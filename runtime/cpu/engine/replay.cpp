// A block of a recorded launch: what it tells the recording, and how it follows one.
#include <utility>

#include "check/modules.h"
#include "engine/block.h"
#include "engine/debugger.h"
#include "engine/handover.h"
#include "replay/travel.h"

namespace sonde_cpu {

using replay::Decision;
using replay::Hook;
using replay::Position;
using replay::Recording;

void Block::note(Decision::Kind kind, int thread, Position position) {
  if (recording_ != nullptr && recording_->travel() == nullptr)
    recording_->note({kind, thread, linear_block_, 1, position});
}

void Block::resume_out_of_turn(int thread) {
  note(Decision::Kind::force, thread);
  force(thread);
}

void Block::force(int thread) {
  resume(thread);
  threads_[thread].was_stepped = state(thread) == State::at_site;
}

void Block::release_out_of_turn(int warp, Lanes lanes) {
  note(Decision::Kind::release_held, warp, {.pc = lanes});
  release_held(warp, lanes);
}

void Block::yield_for_debugger(const Registers& registers, const void* vector_registers) {
  threads_[view_.current].pc = registers.return_address;
  threads_[view_.current].frame = registers.rbp;
  if (recording_ == nullptr) return yield(vector_registers);
  open_books();
  const bool is_leaving = debugger::control().order == abi::Order::travel;
  const auto kind = is_leaving ? Decision::Kind::interrupt : Decision::Kind::yield;
  note(kind, view_.current, Recording::at_instruction(registers.return_address));
  end_slice_as(kind, {Hook::Kind::access, registers.return_address, registers.rbp},
               vector_registers);
}

// A replay parks the thread at the next hook, and not at the very instruction. So but for a
// breakpoint's, the park must leave the lockstep of the lanes as it is.
void Block::end_slice_as(Decision::Kind kind, const Hook& hook, const void* vector_registers) {
  const auto free_group = sonde_cpu_lockstep.filter.free_group;
  if (kind == Decision::Kind::yield) {
    yield(vector_registers);
  } else {
    if (kind == Decision::Kind::interrupt) interrupted_ = view_.current;
    const Registers registers = {.rbp = hook.frame, .return_address = hook.pc - 1};
    stand_at_site(hook.pc - abi::pad.size(), hook.is_due_site && kind == Decision::Kind::park,
                  registers, vector_registers);
  }
  if (kind != Decision::Kind::park) sonde_cpu_lockstep.filter.free_group = free_group;
}

bool Block::passes_to_scheduler(std::uint64_t pc, std::uint64_t frame,
                                const void* vector_registers) {
  if (recording_ == nullptr) return true;
  if (sonde_cpu_recording.is_suspended != 0) return false;
  if (recording_->travel() != nullptr) pass_hook({Hook::Kind::access, pc, frame}, vector_registers);
  return true;
}

void Block::abandon_replay(bool has_diverged) {
  if (has_diverged) recording_->travel()->has_diverged = true;
  grid_->fail(left_for_travel);
  if (sonde_cpu_running == nullptr) return;
  park(State::running);
  __builtin_unreachable();
}

// The recording ends where a fault or a report was met.
void Block::abandon_replay_at_fault() {
  abandon_replay(sonde_cpu_recording.slice != sonde_cpu_recording.end.slice);
}

void Block::pass_hook(const Hook& hook, const void* vector_registers) {
  // The thread may park several times at one hook, and the replay may have ended when it goes on.
  for (bool is_new = true; replay::Travel* travel = recording_->travel(); is_new = false) {
    const Position here = Recording::at(hook.pc);
    if (is_new) travel->observe_watches(here, hook);
    if (hook.kind == Hook::Kind::new_frame) return travel->observe(here, hook, false);
    if (Recording::repeat_pokes(here)) travel->forget_watched_values();
    const Decision* decision = recording_->decision_at(here);
    const bool has_reached = travel->has_reached_limit(here);
    // A thread that was interrupted where the recording ends is never resumed in it, and a step
    // forwards must still find the line that it comes to.
    const bool is_last_chance = decision != nullptr &&
                                decision->kind == Decision::Kind::interrupt &&
                                here.slice == sonde_cpu_recording.end.slice && travel->is_ahead();
    if (is_new && (!has_reached || here == sonde_cpu_recording.end))
      travel->observe(here, hook, decision != nullptr && !is_last_chance);
    if (has_reached && travel->is_search()) return abandon_replay(false);
    if (has_reached) {
      arrival_ = here;
      end_slice_as(Decision::Kind::interrupt, hook, vector_registers);
    } else if (decision != nullptr) {
      const Decision::Kind kind = decision->kind;
      recording_->take_decision();
      end_slice_as(kind, hook, vector_registers);
    } else {
      return travel->look_ahead();
    }
  }
}

void Block::inspect_for_recording(const module_abi::Point& point, CallRegisters& registers,
                                  const void* vector_registers) {
  const std::uint64_t pc = registers.return_address + module_abi::check_tail_size;
  if (recording_->travel() != nullptr) {
    Hook hook = {Hook::Kind::access, pc, registers.rbp};
    if (point.access == module_abi::Access::new_frame) hook.kind = Hook::Kind::new_frame;
    if (point.access == module_abi::Access::after_call) hook.kind = Hook::Kind::after_call;
    if (point.access <= module_abi::Access::call_copy) {
      for_each_access(point, registers, [&](const Access& access) {
        if (access.reads) hook.read = access.extent();
        if (access.writes) hook.written = access.extent();
        return true;
      });
    }
    pass_hook(hook, vector_registers);
  }
  recording_->last_access = pc;
  if (!recording_->inspect(point, registers, stack_end())) abandon_replay(true);
}

void Block::replay_step() {
  if (const std::optional<Position> place = std::exchange(arrival_, std::nullopt))
    return arrive(*place, true);
  bool is_stuck = false;
  if (needs_turn_ || sonde_cpu_recording.uses_helpers != 0) {
    const std::optional<Grid::Turn> turn = take_turn();
    // Another block may have arrived meanwhile.
    needs_turn_ = recording_->travel() == nullptr;
    if (!turn || needs_turn_) return;
    is_stuck = turn->stalled && turn->order == abi::Order::none;
  }
  replay::Travel& travel = *recording_->travel();
  const Position here = Recording::between_slices();
  if (Recording::repeat_pokes(here)) travel.forget_watched_values();
  if (travel.has_reached_limit(here))
    return travel.is_search() ? abandon_replay(false) : arrive(travel.limit(), false);
  if (const Decision* missed = recording_->decision_at(here)) {
    // After the slice's last hook, the thread did nothing but come to a barrier or to its end.
    return missed->kind == Decision::Kind::interrupt ? recording_->take_decision()
                                                     : abandon_replay(true);
  }

  const Decision* due = recording_->decision_between_slices();
  if (due != nullptr) return due->block == linear_block_ ? repeat(*due) : abandon_replay(true);
  const int thread = is_stuck ? -1 : next_thread();
  thread >= 0 ? resume(thread) : abandon_replay_at_fault();
}

void Block::repeat(const Decision& decision) {
  replay::Travel& travel = *recording_->travel();
  if (decision.kind == Decision::Kind::release) travel.observe_release(linear_block_);
  if (decision.kind == Decision::Kind::force && decision.thread >= 0)
    travel.observe_resumption({linear_block_, static_cast<std::uint32_t>(decision.thread)});
  recording_->take_decision();
  if (decision.kind == Decision::Kind::release) return release_sites();
  if (decision.kind == Decision::Kind::release_held)
    return release_held(decision.thread, decision.position.pc);
  if (decision.kind == Decision::Kind::force) {
    const int thread = decision.thread >= 0 ? decision.thread : next_thread();
    const bool can_run =
        thread >= 0 && state(thread) != State::waiting && state(thread) != State::finished;
    if (!can_run) return abandon_replay(true);
    return decision.thread >= 0 ? force(thread) : resume(thread);
  }
  travel.observe_report(decision);
  for (int thread = 0; thread < size_; ++thread) {
    if (warp_of(thread) == warp_of(decision.thread) &&
        (decision.position.pc == 0 || states_[thread].site == decision.position.pc))
      threads_[thread].reported = true;
  }
}

// Unless the debugger travels on from here, the recording's future is dropped.
void Block::arrive(Position position, bool is_within_slice) {
  abi::Recording& shown = sonde_cpu_recording;
  recording_->travel()->has_arrived = true;
  recording_->end_travel();
  modules::hook_everything(false);
  shown.now = position;
  shown.now_is_valid = shown.has_arrived = 1;
  debugger::raise(
      {.kind = abi::EventKind::arrived, .worker = reinterpret_cast<std::uint64_t>(&view_)});
  shown.now_is_valid = shown.has_arrived = 0;
  needs_turn_ = true;
  if (debugger::control().order == abi::Order::travel && debugger::fresh(shown.is_changed) == 0)
    return grid_->fail(left_for_travel);
  recording_->go_live();
  if (is_within_slice) note(Decision::Kind::interrupt, interrupted_, position);
}

// For a fault or a report, which is raised in the middle of a slice.
bool Block::leaves_for_travel() {
  if (recording_ == nullptr) return false;
  sonde_cpu_recording.now_is_valid = 0;
  if (debugger::control().order != abi::Order::travel) return false;
  sonde_cpu_recording.end = sonde_cpu_recording.now;
  grid_->fail(left_for_travel);
  return true;
}

void Block::publish_position(std::uint64_t pc) {
  if (recording_ == nullptr) return;
  const bool is_running = view_.current >= 0 || signal_.number != 0;
  sonde_cpu_recording.now = is_running ? Recording::at(pc) : Recording::between_slices();
  sonde_cpu_recording.now_is_valid = 1;
  sonde_cpu_recording.other_access = {};
}

}  // namespace sonde_cpu
