// Makes `sonde PROGRAM` look like the program alone to a shell or a scheduler, whatever becomes of
// the debugger. The process that the user started splits into three:
//
//   the supervisor    keeps the process id. It waits, and exits with the program's status
//   the signal relay  passes on each signal that the program did not get by itself
//   the debugger      is the rest of Sonde, and the program's parent
//
// At a prompt on a terminal, the debugger and the program run on a pseudo-terminal, under a fourth
// process that leads its session. Ctrl-C is then taken out before it can become a signal.
#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/ids.h"

namespace sonde::supervisor {

struct Job {
  std::vector<std::string> command;
  bool has_prompt = false;  // SIGINT is then a pause, and not the program's
};

// Returns only in the debugger. Call it before any thread or session exists.
void start(const Job& job);

// The rest is for the debugger, and does nothing unless `start` was called.

// Signals are kept until there is a program.
void note_program(ProcessId program);
void note_exit(int code, int signal);
// From now on Ctrl-C is the program's.
void note_detached();
// For a signal that the debugger handles itself. Safe in a signal handler.
void report(const siginfo_t& signal);
// Doesn't return while the supervisor is stopped.
void wait_while_suspended();

// Brings what happens to the job onto the debugger's event loop.
class JobEvents {
 public:
  // `on_told_to_end` is for SIGTERM, SIGHUP and SIGQUIT, which the program has been sent too.
  JobEvents(EventLoop& loop, EventLoop::Task on_told_to_end, EventLoop::Task on_supervisor_killed);
  JobEvents(const JobEvents&) = delete;
  JobEvents& operator=(const JobEvents&) = delete;
  ~JobEvents() = default;

 private:
  EventLoop::Subscription notices_;
  EventLoop::Subscription lifeline_;
};

}  // namespace sonde::supervisor
