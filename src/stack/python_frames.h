#pragma once

#include <span>

#include "cpython/interpreter.h"
#include "target/unwinder.h"

namespace sonde {

// The Python frames of one host thread, in every interpreter that it has entered, each with its
// place among `machine` wherever that can be found.
cpython::PythonStack python_frames_of(const cpython::Interpreter& python,
                                      std::span<const cpython::PythonThread> threads,
                                      const Memory& memory, Address pthread,
                                      std::span<const MachineFrame> machine);

}  // namespace sonde
