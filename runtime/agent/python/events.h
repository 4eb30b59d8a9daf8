// What the agent does as Python runs, however the events are obtained.
#pragma once

#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

struct Needs {
  bool starts = false;
  bool lines = false;
  bool breakpoint_lines = false;  // only the lines that have a breakpoint, if the code has any
  bool exits = false;
  bool instructions = false;
};

Needs needs_of(Object* code);
// The same, for code that is about to run its first instruction with these globals.
Needs needs_at_start(Object* code, Object* globals);

// Each is called in the frame concerned. `offset` is of the instruction that starts the code, or
// negative where there is no such instruction.
void on_start(Object* code, int offset);
// False if this line needs no more events.
bool on_line(Object* code, int line);
void on_instruction();

}  // namespace sonde::agent::python
