// What the agent keeps for each interpreter of the process, since they may share no object.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

// Its objects are never released.
struct Interpreter {
  Object* helper = nullptr;    // the globals of helper.py
  Object* builtins = nullptr;  // a copy from before the program ran
  Object* sys = nullptr;
  Object* monitoring = nullptr;
  int tool = -1;
  std::uint64_t watched_epoch = 0;
  std::map<std::tuple<Object*, std::string>, Object*, std::less<>> quick_forms;
};

Interpreter& this_interpreter();
// Whether this thread's interpreter has got far enough in its start to run the helper.
bool is_ready();
// Each interpreter that the agent is at work in calls `function`, now or when it next runs.
// From 3.12.
void call_in_other_interpreters(void (*function)());
void abandon_interpreters();

}  // namespace sonde::agent::python
