// Every thread's merged stack and a diagnosis, with no gdb and no code run in the program.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "model/model.h"
#include "model/program.h"

namespace sonde {

enum class GilState { none, holds, waits };

struct Diagnosis {
  // "crash", "deadlock", "exit", "python-lock", "lock", "kernel" or "busy-loop"
  std::string kind;
  std::string message;
  ThreadId thread = 0;    // the one to look at first
  bool is_cycle = false;  // a deadlock that holds whatever the other threads do
};

struct DumpedThread {
  ThreadId id = 0;
  std::string name;
  std::string python_name;
  GilState gil = GilState::none;
  std::string activity;                       // "running", "waits for the GIL"
  std::string place;                          // " at main.py:3 in main", or empty
  std::vector<Frame> frames;                  // innermost first, hidden ones too
  std::vector<std::vector<Variable>> locals;  // for each frame, if asked for; Python's only
};

struct Dump {
  ProcessId process = 0;
  std::string command;
  std::string python;  // its version; empty if there is none
  std::vector<DumpedThread> threads;
  std::vector<Diagnosis> diagnoses;
  std::vector<std::string> warnings;
  std::chrono::microseconds paused{};
};

struct DumpOptions {
  bool locals = false;
  bool names_hidden_frames = false;  // it takes most of the time
  // What a caller that has watched the process knows: the threads that only go round, and those
  // that have waited for long.
  std::optional<std::vector<ThreadId>> spinning;
  std::vector<ThreadId> stuck;
  // For a caller that is itself the reason: it replaces the explanation of ptrace's refusal.
  std::string advice_if_not_paused;
};

Dump dump_process(ProcessId process, const DumpOptions& options = {});
Dump dump_core(const CoreRequest& request, const DumpOptions& options = {});

}  // namespace sonde
