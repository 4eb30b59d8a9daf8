// Random interleavings of the user's requests with what a program of three threads does.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "tests/unit/control/scripted_program.h"

namespace sonde::test {
namespace {

enum class Action {
  advance,
  step,
  step_instruction,
  resume,
  pause,
  racing_pause,
  python_hit,
  signal,
  handled_fault,
  fork,
  failed_exec
};

// Plays actions on a program, and holds it to what the user is promised.
class Referee {
 public:
  Referee() {
    program_.machine.on_line = [this](ThreadId thread, std::size_t line) {
      see_line(thread, line);
    };
  }

  // An action that is impossible in the present state does nothing.
  void play(Action action, std::size_t which) {
    const ThreadId thread = program_.threads.at(which);
    program_.process->is_stopped() ? act_as_user(action, thread) : act_as_program(action, thread);
    RC_ASSERT(program_.errors == std::vector<std::string>());
    RC_ASSERT(faults_ == std::vector<std::string>());
    RC_ASSERT(program_.stops.size() <= 1U);
    for (const Stop& stop : std::exchange(program_.stops, {})) see_stop(stop);
    const ProcessState state = program_.process->state();
    RC_ASSERT(state != ProcessState::halted);
    if (state != ProcessState::running) RC_ASSERT(program_.traps().empty());
  }

  // Runs until all that is owed has been shown, and then ends the program or lets it go.
  void finish(bool exits) {
    constexpr std::size_t most_turns = 300;
    for (std::size_t turn = 0; turn < most_turns && !is_all_shown(); ++turn) {
      play(Action::resume, 0);
      if (!stepping_ || program_.is_in_agent(program_.threads[turn % 3]) ||
          program_.threads[turn % 3] == stepping_->thread)
        play(Action::advance, turn % 3);
      if (is_pausing_) play(Action::pause, 0);
    }
    RC_ASSERT(is_all_shown());
    if (exits && program_.process->state() == ProcessState::running) {
      program_.backend()->end();
      program_.settle();
    } else {
      program_.process->release();
      RC_ASSERT(program_.machine.changes.empty());
    }
    RC_ASSERT(program_.process->state() == ProcessState::exited);
    RC_ASSERT(program_.stops.empty());
    RC_ASSERT(program_.errors.empty());
  }

 private:
  struct Step {
    ThreadId thread;
    std::size_t line;
  };

  bool is_all_shown() {
    const auto is_in_agent = [&](ThreadId each) { return program_.is_in_agent(each); };
    return !stepping_ && !is_pausing_ && owed_python_stops_ == 0 && owed_faults_ == 0 &&
           std::ranges::none_of(program_.threads, is_in_agent);
  }

  void act_as_user(Action action, ThreadId thread) {
    if (action == Action::resume) return program_.resume();
    if ((action != Action::step && action != Action::step_instruction) ||
        program_.is_in_agent(thread))
      return;
    stepping_ = {thread, program_.machine.line_of(thread)};
    // A thread that the user steps from the breakpoint has been seen there.
    const bool is_waiting = program_.process->image().pending.has_stop_of(thread);
    if (is_waiting) is_shown_at_breakpoint_[thread] = true;
    program_.step(thread, action == Action::step ? StepKind::over : StepKind::instruction);
  }

  void act_as_program(Action action, ThreadId thread) {
    if (action == Action::advance) return program_.advance(thread);
    if (action == Action::racing_pause && program_.is_free(thread))
      program_.backend()->before_interrupt = [=, this] { program_.backend()->advance(thread); };
    if (action == Action::pause || action == Action::racing_pause) {
      is_pausing_ = true;
      return program_.pause();
    }
    if (!program_.is_free(thread)) return;
    if (action == Action::python_hit) {
      ++owed_python_stops_;
      program_.hit_python_breakpoint(thread, stepping_ && stepping_->thread != thread);
    } else if (action == Action::signal) {
      // gdb passes on most signals by itself. A stray SIGSTOP is one that it reports.
      program_.backend()->report({Halt::Kind::interrupted, thread});
      program_.settle();
    } else if (action == Action::handled_fault) {
      ++owed_faults_;
      program_.raise_fault(thread);
    } else if (action == Action::fork) {
      RC_ASSERT(program_.fork().empty());
    } else if (action == Action::failed_exec) {
      program_.start_failing_exec(thread);
    }
  }

  void see_line(ThreadId thread, std::size_t line) {
    if (stepping_ && stepping_->thread == thread && line != stepping_->line)
      faults_.emplace_back("a step has run on past its line");
    if (line == ScriptedProgram::breakpoint_line &&
        !std::exchange(is_shown_at_breakpoint_[thread], false))
      faults_.emplace_back("a thread has passed the breakpoint unseen");
  }

  void see_stop(const Stop& stop) {
    const ThreadId thread = stop.frame.thread.thread;
    const Machine& machine = program_.machine;
    const bool is_at_breakpoint =
        machine.pc(thread) == machine.lines[ScriptedProgram::breakpoint_line];
    if (stop.breakpoints == std::vector{program_.native_breakpoint}) {
      RC_ASSERT(is_at_breakpoint);
      RC_ASSERT(!std::exchange(is_shown_at_breakpoint_[thread], true));
    } else if (stop.breakpoints == std::vector{program_.python_breakpoint}) {
      RC_ASSERT(owed_python_stops_-- > 0);
    } else if (stop.reason == StopReason::signal) {
      RC_ASSERT(owed_faults_-- > 0);
    } else if (stop.reason == StopReason::step) {
      RC_ASSERT(stepping_ && stepping_->thread == thread);
      if (is_at_breakpoint) is_shown_at_breakpoint_[thread] = true;
    } else {
      RC_ASSERT(stop.reason == StopReason::pause && is_pausing_);
    }
    stepping_.reset();
    is_pausing_ = false;
  }

  ScriptedProgram program_;
  std::vector<std::string> faults_;
  std::optional<Step> stepping_;
  bool is_pausing_ = false;
  int owed_python_stops_ = 0;
  int owed_faults_ = 0;
  std::map<ThreadId, bool> is_shown_at_breakpoint_;
};

TEST(Interleaving, EveryStopIsShownOnceAndNoTrapIsLeft) {
  const auto action = rc::gen::weightedElement<int>(
      {{12, 0}, {5, 1}, {2, 2}, {4, 3}, {1, 4}, {1, 5}, {2, 6}, {1, 7}, {1, 8}, {1, 9}, {1, 10}});
  const auto move =
      rc::gen::resize(rc::kNominalSize, rc::gen::pair(action, rc::gen::inRange(0, 3)));
  const auto moves =
      rc::gen::scale(8.0, rc::gen::container<std::vector<std::pair<int, int>>>(move));
  EXPECT_TRUE(rc::check([&] {
    Referee referee;
    for (const auto& [what, thread] : *moves) referee.play(static_cast<Action>(what), thread);
    referee.finish(*rc::gen::arbitrary<bool>());
  }));
}

}  // namespace
}  // namespace sonde::test
