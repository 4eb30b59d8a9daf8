#pragma once

namespace sonde::agent {

// Looks up what an exec needs, which can't be done in the child of a vfork.
void prepare_for_exec();

}  // namespace sonde::agent
