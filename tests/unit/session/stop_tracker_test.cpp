#include "session/stop_tracker.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

namespace sonde {
namespace {

Stop stop_in(ProcessId process, StopReason reason = StopReason::breakpoint) {
  return {reason, {{process, process}}};
}

ProcessId process_of(const Stop* stop) {
  return stop == nullptr ? 0 : stop->frame.thread.process;
}

TEST(StopTracker, StopsWaitInOrderOutsideTheFocusedProcess) {
  StopTracker stops;
  for (const ProcessId process : {30, 10, 20}) stops.add(stop_in(process));
  EXPECT_FALSE(stops.focus());
  EXPECT_EQ(process_of(stops.next_waiting()), 30);
  stops.set_focus(stop_in(30).frame);
  EXPECT_EQ(process_of(stops.next_waiting()), 10);
  stops.add(stop_in(10, StopReason::step));
  EXPECT_EQ(process_of(stops.next_waiting()), 20);
  EXPECT_EQ(stops.of(10)->reason, StopReason::step);
}

TEST(StopTracker, AProcessThatRunsLosesTheFocusButStaysSelected) {
  StopTracker stops;
  stops.add(stop_in(1));
  stops.add(stop_in(2));
  stops.set_focus(stop_in(1).frame);
  const auto generation = stops.focus_generation();
  stops.remove(2);
  EXPECT_TRUE(stops.focus());
  EXPECT_EQ(stops.focus_generation(), generation);
  stops.remove(1);
  EXPECT_FALSE(stops.focus());
  EXPECT_GT(stops.focus_generation(), generation);
  EXPECT_EQ(stops.selected_process(), 1);
  stops.clear();
  EXPECT_EQ(stops.selected_process(), 0);
}

TEST(StopTracker, TheCurrentStopIsTheFocusedOneOrElseTheNewest) {
  StopTracker stops;
  EXPECT_EQ(stops.current(), nullptr);
  for (const ProcessId process : {1, 2, 3}) stops.add(stop_in(process));
  EXPECT_EQ(process_of(stops.current()), 3);
  stops.set_focus(stop_in(1).frame);
  EXPECT_EQ(process_of(stops.current()), 1);
  EXPECT_EQ(process_of(stops.current([](ProcessId process) { return process == 2; })), 2);
}

TEST(StopTracker, EachNewStopIsUnreported) {
  StopTracker stops;
  stops.add(stop_in(1));
  EXPECT_TRUE(stops.has_unreported());
  stops.mark_reported(1);
  stops.mark_reported(2);
  EXPECT_FALSE(stops.has_unreported());
  stops.add(*stops.of(1));
  EXPECT_TRUE(stops.has_unreported());
}

RC_GTEST_PROP(StopTracker, EveryStopIsShownOnceAndInOrder, ()) {
  StopTracker stops;
  std::vector<ProcessId> expected;
  for (const int event : *rc::gen::container<std::vector<int>>(rc::gen::inRange(2, 12))) {
    const ProcessId process = event / 2;
    std::erase(expected, process);
    if (event % 2 == 0) {
      stops.remove(process);
    } else {
      stops.add(stop_in(process));
      expected.push_back(process);
    }
  }
  std::vector<ProcessId> shown;
  while (const Stop* stop = stops.next_waiting()) {
    stops.set_focus(stop->frame);
    shown.push_back(stops.selected_process());
    stops.remove(shown.back());
  }
  RC_ASSERT(shown == expected);
}

}  // namespace
}  // namespace sonde
