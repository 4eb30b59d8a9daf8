// A thread's frames, and the variables of each.
#pragma once

#include <vector>

#include "cpython/interpreter.h"
#include "cpython/tables.h"

namespace sonde::cpython {

// Doesn't throw.
PythonStack stack_of(Objects& objects, const PythonThread& thread);

// The variables that the frame holds itself, arguments first. An unbound one has no object.
std::vector<Binding> frame_slots(Objects& objects, Address frame);
// The mapping in which a module, a class body or `exec` text keeps its names; 0 for a function.
Address frame_namespace(Objects& objects, Address frame);
Address frame_globals(Objects& objects, Address frame);

// Whether the code is a class body, or lies inside a function.
bool may_be_nested(Objects& objects, Address frame);
// The name of the innermost class statement around the code, or an empty one if there is none.
// Nothing for a function before 3.11, whose code has no qualified name.
std::optional<std::string> class_around(Objects& objects, Address frame);

}  // namespace sonde::cpython
