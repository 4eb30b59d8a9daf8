// An attached program must outlive a Sonde that is killed, whatever traps that has left in it.
#pragma once

namespace sonde::agent {

void survive_orphaned_traps();

}  // namespace sonde::agent
