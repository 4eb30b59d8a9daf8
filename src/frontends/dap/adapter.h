#pragma once

#include <string>

namespace sonde::dap {

struct Connection {
  int input = -1;
  int output = -1;
  bool remote = false;  // the editor may be on another machine
  std::string token;    // what `launch` or `attach` must bring, unless it is empty
};

// Serves one editor until it leaves.
void serve(const Connection& connection);

}  // namespace sonde::dap
