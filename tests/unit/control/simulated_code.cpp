#include "tests/unit/control/simulated_code.h"

namespace sonde::test {

const int first_loop_line = __LINE__ + 2;
void simulated_loop(volatile int* counter) {
  *counter = 1;
  *counter = 2;
  *counter = 3;
  *counter = 4;
}

void simulated_marker() {}

}  // namespace sonde::test
