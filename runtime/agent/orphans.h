// An attached program must outlive a Sonde that is killed, whatever traps that has left in it.
#pragma once

namespace sonde::agent {

void survive_orphaned_traps();
// The kernel resets SIGTRAP's handler when a thread that blocks it meets a breakpoint.
void mend_trap_handler();

}  // namespace sonde::agent
