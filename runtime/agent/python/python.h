// The agent's work in a CPython interpreter.
#pragma once

namespace sonde::agent::python {

// Whether the process has an interpreter. A new one is watched from its start.
bool find_interpreter();
// Whether the agent is at work in it.
bool is_running();
void after_fork();
// Another Sonde has come, whose first configuration replaces the last one's.
void disown_config();
void before_new_thread();
// Fetches a job from Sonde and does it.
void run_job();

}  // namespace sonde::agent::python
