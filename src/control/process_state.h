#pragma once

namespace sonde {

// The user sees `stopped`, and a call made from there, as stopped. All else looks like running.
enum class ProcessState {
  running,
  halted,           // frozen for a moment, while Sonde works out whether to stop
  stopped,          // the agent's requests wait in the queue
  calling,          // an inferior call is running, from `halted` or `stopped`
  replacing_image,  // the agent has announced an exec, which may yet fail
  exited,           // or let go
};

}  // namespace sonde
