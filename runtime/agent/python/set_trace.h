// Makes breakpoint(), pdb.set_trace() and the debuggers built on pdb stop in Sonde.
#pragma once

namespace sonde::agent::python {

// PYTHONBREAKPOINT, where it is set, still says what breakpoint() does.
void take_over_breakpoint();
// For when the program makes a pdb.Pdb.
void take_over_pdb();
// pydevd and debugpy replace the hook when they are imported, as in every Jupyter kernel.
void take_breakpoint_from_pydevd();

}  // namespace sonde::agent::python
