// What each thread of a halted process is waiting for, and who has that.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "inferior/inferior.h"

namespace sonde {

struct Wait {
  enum class Kind { running, call, gil, mutex, join, python_lock, condition, kernel };
  Kind kind = Kind::running;
  std::string what;    // "the GIL"
  ThreadId owner = 0;  // the thread that has it, or that is joined; 0 if unknown
  bool holds_gil = false;
  bool endless = false;   // only another thread of the process can end it
  bool orphaned = false;  // its owner has ended
};

using Waits = std::map<ThreadId, Wait>;

Waits waits_of(Inferior& inferior, const std::vector<ThreadId>& threads);

// The innermost frame of a function of this name in one of Python's own files, or null.
const StackFrame* python_frame_in(const Stack& stack, std::string_view file,
                                  std::string_view function);
// The id that a thread has inside its own namespace, given its pthread_t.
ThreadId inner_id_of(const Memory& memory, Address pthread);

}  // namespace sonde
