// Why a halted process is getting nowhere, in plain words.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "session/dump/dump.h"
#include "session/dump/waits.h"

namespace sonde {

// The gravest first. `spinning` are the threads that were seen to go round with nothing changing.
std::vector<Diagnosis> diagnose(Debuggee& debuggee, const Waits& waits,
                                const std::vector<ThreadId>& spinning = {});

// For a pause: the gravest, if there is one.
std::optional<Diagnosis> cause_of_hang(Debuggee& debuggee, const std::vector<ThreadId>& threads);

// "thread 41 waits for input at main.py:3 in main"
std::string describe_wait(Debuggee& debuggee, ThreadId thread, const Wait& wait);

}  // namespace sonde
