#pragma once

namespace sonde::agent::python {

// Lets go of the results that were kept for the user to look into. Needs the GIL.
void release_evaluated_objects();
// The interpreter has ended, and they with it.
void abandon_evaluated_objects();

}  // namespace sonde::agent::python
