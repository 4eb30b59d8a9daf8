// Ways into the interpreter for the agent's own code.
#pragma once

#include <pthread.h>

#include <csignal>
#include <optional>

#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

// Before 3.12, asking for the GIL from inside a subinterpreter would wait for ever.
class HeldGil {
 public:
  HeldGil() {
    if (!holds_gil()) state_ = api.PyGILState_Ensure();
  }
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil() {
    if (state_) api.PyGILState_Release(*state_);
  }

 private:
  std::optional<int> state_;
};

inline void run_detached(void* (*routine)(void*)) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigdelset(&all, SIGTRAP);  // or a breakpoint in this thread would reset its handler
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread = 0;
  if (pthread_create(&thread, nullptr, routine, nullptr) == 0) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace sonde::agent::python
