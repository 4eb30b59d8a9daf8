// The interpreter in this process, if there is one. These take the GIL: hold no lock.
#pragma once

#include <string>

namespace sonde_cpu::python {

// "train.py:40": this thread's innermost line outside installed packages. Empty if it has none.
std::string users_line();

// Makes pytest fail the running test with this text.
void fail_test(const std::string& text);

}  // namespace sonde_cpu::python
