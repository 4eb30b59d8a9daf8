#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "tests/unit/control/scripted_program.h"

namespace sonde::test {
namespace {

using testing::IsEmpty;
using Seen = std::vector<std::pair<StopReason, ThreadId>>;

class ProcessTest : public testing::Test {
 protected:
  Seen stops() {
    Seen seen;
    for (const Stop& stop : std::exchange(program.stops, {}))
      seen.emplace_back(stop.reason, stop.frame.thread.thread);
    return seen;
  }
  void advance(ThreadId thread, int times) {
    while (times-- > 0) program.advance(thread);
  }
  void TearDown() override { EXPECT_THAT(program.errors, IsEmpty()); }

  ScriptedProgram program;
  const ThreadId first = program.threads[0];
  const ThreadId second = program.threads[1];
};

TEST_F(ProcessTest, AStepStopsOnTheNextLineAndLeavesNoTrap) {
  program.step(first, StepKind::over);
  EXPECT_EQ(program.process->state(), ProcessState::running);
  EXPECT_FALSE(program.traps().empty());
  program.advance(first);
  EXPECT_EQ(stops(), (Seen{{StopReason::step, first}}));
  EXPECT_EQ(program.machine.pc(first), program.machine.lines[1]);
  EXPECT_THAT(program.traps(), IsEmpty());
}

TEST_F(ProcessTest, AnotherThreadsBreakpointWaitsForTheStep) {
  program.step(first, StepKind::over);
  advance(second, 2);
  EXPECT_THAT(stops(), IsEmpty());
  EXPECT_FALSE(program.is_free(second));
  program.advance(first);
  EXPECT_EQ(stops(), (Seen{{StopReason::step, first}}));
  program.resume();
  EXPECT_EQ(stops(), (Seen{{StopReason::breakpoint, second}}));
}

TEST_F(ProcessTest, AWaitingBreakpointThatWasDeletedIsNotShown) {
  program.step(first, StepKind::over);
  advance(second, 2);
  program.advance(first);
  stops();
  program.session.table.remove(program.native_breakpoint);
  program.process->breakpoints_changed();
  program.resume();
  EXPECT_THAT(stops(), IsEmpty());
  EXPECT_THAT(program.machine.changes, IsEmpty());
}

TEST_F(ProcessTest, AStepOutlastsAnExecThatFails) {
  program.step(first, StepKind::over);
  program.start_failing_exec(first);
  EXPECT_EQ(program.process->state(), ProcessState::replacing_image);
  EXPECT_THAT(program.machine.changes, IsEmpty());
  advance(first, 3);
  EXPECT_EQ(stops(), (Seen{{StopReason::step, first}}));
}

TEST_F(ProcessTest, AHandledFaultIsForgottenOnceTheProgramGoesOn) {
  program.resume();
  program.raise_fault(first);
  EXPECT_TRUE(program.process->stop()->is_fatal());
  program.step(first, StepKind::over);
  program.advance(first);
  EXPECT_EQ(stops(), (Seen{{StopReason::signal, first}, {StopReason::step, first}}));
  EXPECT_FALSE(program.process->stop()->is_fatal());
}

TEST_F(ProcessTest, APauseThatMeetsABreakpointIsOneStop) {
  program.resume();
  program.advance(second);
  program.backend()->before_interrupt = [&] { program.backend()->advance(second); };
  program.pause();
  program.resume();
  EXPECT_EQ(stops(), (Seen{{StopReason::breakpoint, second}}));
  EXPECT_EQ(program.process->state(), ProcessState::running);
}

TEST_F(ProcessTest, ARequestInTheWrongStateIsRefused) {
  program.resume();
  EXPECT_THROW(program.resume(), Error);
  EXPECT_THROW(program.step(first, StepKind::over), Error);
  program.backend()->end();
  program.settle();
  EXPECT_EQ(program.process->state(), ProcessState::exited);
  EXPECT_THROW(program.resume(), Error);
  EXPECT_THAT(stops(), IsEmpty());
}

}  // namespace
}  // namespace sonde::test
