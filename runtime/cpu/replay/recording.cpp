#include "replay/recording.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/debugger.h"
#include "replay/travel.h"

sonde_cpu::abi::Recording sonde_cpu_recording = {.version = sonde_cpu::abi::recording_version};
std::array<sonde_cpu::abi::Poke, sonde_cpu::abi::max_pokes> sonde_cpu_pokes;
__thread std::uint64_t sonde_cpu_ticks;

namespace sonde_cpu::replay {
namespace {

// In ticks. It keeps checkpoints few where blocks are tiny, and a replay well under a millisecond.
constexpr std::uint64_t work_between_checkpoints = 1 << 14;
constexpr std::uint64_t work_of_slice = 8;
// The share of the budget that is not for writes.
constexpr std::uint64_t share_of_other_logs = 4;

std::uint64_t bytes_held_by(const Input& input) {
  return input.kind == Input::Kind::allocation ? input.arguments[0] : 0;
}

}  // namespace

Recording::Recording(std::uint64_t budget)
    : budget_(budget / share_of_other_logs), writes_(budget - budget_) {}

Recording::~Recording() = default;

void Recording::begin_launch() {
  drop_before(nullptr);
  decisions_ = {};
  inputs_ = {};
  writes_.clear();
  shown.slice = shown.decision_count = shown.tick_counter = 0;
  shown.pokes_made = shown.poke_count = 0;
  shown.uses_helpers = shown.now_is_valid = shown.is_changed = shown.is_lost = 0;
  input_count_ = allocated_bytes_ = print_count_ = prints_made_ = ticks_since_checkpoint_ = 0;
  repeats_ = 0;
  checkpoints_ = {Checkpoint{}};
  publish_checkpoint();
}

void Recording::begin_replayed_slice(abi::ThreadIndex thread, std::uint64_t ticks) {
  travel_->before_slice(thread);
  count_slice(thread, ticks);
  travel_->look_ahead();
}

Position Recording::at_instruction(std::uint64_t pc) {
  constexpr std::array<std::uint8_t, 4> tick = {0x64, 0x49, 0xff, 0x03};  // incq %fs:(%r11)
  if (std::memcmp(reinterpret_cast<const void*>(pc - tick.size()), tick.data(), tick.size()) == 0)
    return {shown.slice, sonde_cpu_ticks, 0};
  return at(pc);
}

Position Recording::between_slices() {
  return {shown.slice, abi::after_slice, shown.decision_count << abi::decision_shift};
}

void Recording::note(Decision decision) {
  if (!decision.ends_slice()) decision.position.slice = shown.slice;
  if (decision.kind == Decision::Kind::park && !decisions_.items.empty()) {
    Decision& last = decisions_.items.back();
    Position next = last.position;
    next.slice += last.count;
    if (last.kind == decision.kind && next == decision.position && last.count < UINT32_MAX) {
      ++last.count;
      return;
    }
  }
  decisions_.items.push_back(decision);
  shown.decision_count = decisions_.end();
  keep_within_budget();
}

void Recording::publish_checkpoint() const {
  shown.checkpoint = checkpoints_.empty() ? abi::no_checkpoint : checkpoints_.back().writes;
}

void Recording::forget_past() {
  checkpoints_.clear();
  publish_checkpoint();
}

// A travel that has been ordered must still find its checkpoint.
void Recording::keep_within_budget() {
  const auto bytes = [this] {
    return decisions_.items.size() * sizeof(Decision) + inputs_.items.size() * sizeof(Input) +
           checkpoints_.size() * sizeof(Checkpoint) + allocated_bytes_;
  };
  while (bytes() > budget_ && travel_ == nullptr && debugger::control().order != abi::Order::travel)
    drop_before(checkpoints_.size() > 1 ? &checkpoints_[1] : nullptr);
}

// With null it drops everything. Memory that kernels have freed is really freed only now.
void Recording::drop_before(const Checkpoint* checkpoint) {
  const std::uint64_t decisions = checkpoint != nullptr ? checkpoint->decisions : decisions_.end();
  for (; decisions_.first < decisions; ++decisions_.first) decisions_.items.pop_front();
  if (checkpoint == nullptr) forget_inputs_ahead();
  const std::uint64_t inputs = checkpoint != nullptr ? checkpoint->inputs : inputs_.end();
  for (; inputs_.first < inputs; ++inputs_.first) {
    const Input input = inputs_.items.front();
    inputs_.items.pop_front();
    allocated_bytes_ -= bytes_held_by(input);
    if (input.kind == Input::Kind::release) input.function(input.arguments[0], input.arguments[1]);
  }
  while (!checkpoints_.empty() && &checkpoints_.front() != checkpoint) checkpoints_.pop_front();
  publish_checkpoint();
}

void Recording::note_block_start(std::uint64_t next_block, const std::set<std::uint64_t>& adopted) {
  if (travel_ != nullptr) return;
  take_debuggers_changes();
  if (!checkpoints().empty() &&
      ticks_since_checkpoint_ + work_of_slice * (shown.slice - checkpoints_.back().slice) <
          work_between_checkpoints)
    return;
  ticks_since_checkpoint_ = 0;
  checkpoints_.push_back({shown.slice, shown.decision_count, input_count_, print_count_,
                          shown.write_count, shown.pokes_made, next_block, adopted});
  publish_checkpoint();
  keep_within_budget();
}

const std::deque<Checkpoint>& Recording::checkpoints() {
  take_debuggers_changes();
  while (!checkpoints_.empty() && checkpoints_.front().writes < writes_.oldest())
    checkpoints_.pop_front();
  return checkpoints_;
}

void Recording::take_debuggers_changes() {
  if (debugger::fresh(shown.is_lost) != 0) forget_past();
  if (debugger::fresh(shown.is_changed) != 0) {
    forget_inputs_ahead();
    prints_made_ = print_count_;
  }
  shown.is_lost = shown.is_changed = 0;
}

const Decision* Recording::decision_between_slices() {
  const Decision* next = decisions_.find(next_decision_);
  return next != nullptr && !next->ends_slice() && next->position.slice == shown.slice ? next
                                                                                       : nullptr;
}

const Decision* Recording::decision_at(Position position) {
  const Decision* next = decisions_.find(next_decision_);
  if (next == nullptr || !next->ends_slice()) return nullptr;
  Position due = next->position;
  due.slice += repeats_;
  return due <= position ? next : nullptr;
}

Position Recording::next_due() {
  Position due = never;
  if (const Decision* next = decisions_.find(next_decision_); next && next->ends_slice()) {
    due = next->position;
    due.slice += repeats_;
  }
  if (shown.pokes_made < shown.poke_count)
    due = std::min(due, sonde_cpu_pokes[shown.pokes_made].position);
  return due;
}

void Recording::take_decision() {
  shown.decision_count = next_decision_ + 1;
  if (++repeats_ < decisions_.find(next_decision_)->count) return;
  repeats_ = 0;
  ++next_decision_;
}

bool Recording::repeat_pokes(Position position) {
  const std::uint64_t before = shown.pokes_made;
  for (; shown.pokes_made < shown.poke_count; ++shown.pokes_made) {
    const abi::Poke& poke = sonde_cpu_pokes[shown.pokes_made];
    if (poke.position > position) break;
    std::memcpy(reinterpret_cast<void*>(poke.address), poke.new_bytes.data(), poke.size);
  }
  return shown.pokes_made != before;
}

void Recording::forget_inputs_ahead() {
  for (std::uint64_t number = input_count_; number < inputs_.end(); ++number)
    allocated_bytes_ -= bytes_held_by(*inputs_.find(number));
  if (input_count_ < inputs_.end()) inputs_.cut(input_count_);
}

std::uint64_t Recording::read_input(Input input, std::uint64_t (*ask)(const Input&)) {
  take_debuggers_changes();
  if (const Input* known = inputs_.find(input_count_);
      known != nullptr && known->kind == input.kind && known->arguments[0] == input.arguments[0]) {
    ++input_count_;
    return known->result;
  }
  forget_inputs_ahead();
  // The program's own operator new is not run again, so its ticks and writes must not count.
  const std::uint64_t ticks = sonde_cpu_ticks;
  shown.is_suspended = 1;
  input.result = ask(input);
  inputs_.items.push_back(input);
  ++input_count_;
  allocated_bytes_ += bytes_held_by(input);
  keep_within_budget();
  shown.is_suspended = 0;
  sonde_cpu_ticks = ticks;
  return input.result;
}

bool Recording::is_new_print() {
  take_debuggers_changes();
  if (++print_count_ <= prints_made_ || travel_ != nullptr) return false;
  prints_made_ = print_count_;
  return true;
}

const Checkpoint* Recording::rewind(Position position, Travel& travel) {
  const std::deque<Checkpoint>& kept = checkpoints();
  if (kept.empty()) return nullptr;
  // There is no undoing forwards.
  const auto is_too_late = [&](const Checkpoint& each) {
    return each.position() > position || each.slice > shown.slice;
  };
  const auto after = std::ranges::find_if(kept, is_too_late);
  const Checkpoint& start = after == kept.begin() ? *after : *std::prev(after);
  if (!writes_.can_undo(start.writes)) return nullptr;
  for (; shown.pokes_made > start.pokes; --shown.pokes_made) {
    const abi::Poke& poke = sonde_cpu_pokes[shown.pokes_made - 1];
    writes_.undo(poke.write_count);
    std::memcpy(reinterpret_cast<void*>(poke.address), poke.old_bytes.data(), poke.size);
  }
  writes_.undo(start.writes);
  shown.slice = start.slice;
  shown.decision_count = next_decision_ = start.decisions;
  shown.tick_counter = 0;
  input_count_ = start.inputs;
  print_count_ = start.prints;
  repeats_ = 0;
  travel_ = &travel;
  return &start;
}

// What was printed and allocated ahead is kept, for a run that comes to the same calls again.
void Recording::go_live() {
  if (repeats_ != 0) decisions_.find(next_decision_++)->count = std::exchange(repeats_, 0);
  decisions_.cut(next_decision_);
  while (!checkpoints_.empty() && checkpoints_.back().position() > shown.now)
    checkpoints_.pop_back();
  publish_checkpoint();
  writes_.cut();
  shown.poke_count = shown.pokes_made;
}

}  // namespace sonde_cpu::replay
