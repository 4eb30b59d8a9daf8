// Why a halted process is getting nowhere, in plain words.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hangs/dump.h"
#include "hangs/waits.h"

namespace sonde {

// The gravest first. `spinning` are the threads that were seen to go round with nothing changing,
// and `stuck` those that were seen to wait for long.
std::vector<Diagnosis> diagnose(Inferior& inferior, const Waits& waits,
                                const std::vector<ThreadId>& spinning = {},
                                const std::vector<ThreadId>& stuck = {});

// For a pause: the gravest, if there is one.
std::optional<Diagnosis> cause_of_hang(Inferior& inferior, const std::vector<ThreadId>& threads);

// " at main.py:3 in main": the user's innermost line, and if that is native, the Python line that
// led to it. Empty if every frame is hidden.
std::string place_of_thread(Inferior& inferior, ThreadId thread);

}  // namespace sonde
