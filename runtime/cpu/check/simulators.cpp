// The runtime's part in showing Triton's and Numba's simulators: a place for their state, and
// the report of a fault that their hooks have found.
#include "check/reports.h"
#include "simulator_abi.h"

extern "C" {

sonde_cpu::simulator_abi::Simulation sonde_cpu_simulation;

void sonde_cpu_simulated_fault(const char* description, const char* file, long line) {
  sonde_cpu::report_on_host({sonde_cpu::Check::bounds, description, {file, line}});
}
}
