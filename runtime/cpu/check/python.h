// The interpreter in this process, if there is one. These take the GIL: hold no lock.
#pragma once

#include <string>

namespace sonde_cpu::python {

struct Line {
  std::string file;  // empty if there is none
  std::string function;
  int number = 0;
};

// This thread's innermost line outside installed packages.
Line users_frame();
// The same as "train.py:40", or empty.
std::string users_line();

// Makes pytest fail the running test with this text.
void fail_test(const std::string& text);

}  // namespace sonde_cpu::python
