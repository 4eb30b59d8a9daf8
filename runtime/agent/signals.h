// The agent keeps first place for some signals. The program sets and sees its own handlers as if
// the agent weren't there, and the agent calls them.
#pragma once

#include <csignal>

namespace sonde::agent {

// Reports a signal that is about to end the process.
void watch_for_crashes();
// Keeps the terminal's Ctrl-C from the program.
void hold_interrupts();

int real_sigaction(int signal, const struct sigaction* action, struct sigaction* previous);

}  // namespace sonde::agent
