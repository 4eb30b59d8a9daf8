#pragma once

#include <map>

#include "guard/journal.h"
#include "target/memory.h"

namespace sonde::guard {

// The trap instructions that are in a process's code and not in its files, with the files' bytes.
std::map<Address, std::uint8_t> find_traps(ProcessId process, const Memory& memory);
void lift_traps(const std::map<Address, std::uint8_t>& traps, Memory& memory);
// Undoes a SIGSTOP that a tracer had asked for and never took. Returns whether there was one.
bool end_stray_stop(ProcessId process);

// Takes out of the process all that its dead gdb and Sonde have left there, and lets it run.
void repair(const Journal& journal);

}  // namespace sonde::guard
