// Code that is never run. Simulated threads walk through its lines, so that run control works on
// real debug information and unwind tables.
#pragma once

namespace sonde::test {

void simulated_loop(volatile int* counter);
void simulated_marker();

// The lines of the loop's body follow one another.
extern const int first_loop_line;
inline constexpr int loop_lines = 4;

}  // namespace sonde::test
