#include "inferior/line_pads.h"

#include "target/arch/arch.h"

namespace sonde {
namespace {

bool is_pad(Inferior& inferior, Address address) {
  return inferior.cpu_runtime() != nullptr && inferior.cpu_runtime()->is_pad(address);
}

}  // namespace

std::optional<Address> pad_stopped_at(Inferior& inferior, Address code_address) {
  for (const Address back :
       {CpuRuntime::host_exit(0) - 1, CpuRuntime::host_exit(0), CpuRuntime::kernel_exit(0)}) {
    if (is_pad(inferior, code_address - back)) return code_address - back;
  }
  return std::nullopt;
}

Address past_pad(Inferior& inferior, Address return_address) {
  const Address pad = return_address - CpuRuntime::host_exit(0);
  return is_pad(inferior, pad) ? CpuRuntime::kernel_exit(pad) : return_address;
}

bool skip_pad(Inferior& inferior, ThreadId thread, Address pc, Address sp) {
  if (!is_pad(inferior, pc)) return false;
  if (inferior.registers(thread).general.sp() == sp) {
    inferior.backend->set_pc(thread, CpuRuntime::kernel_exit(pc));
  } else {
    inferior.backend->jump(thread, CpuRuntime::kernel_exit(pc), sp, -1);
  }
  return true;
}

bool park_running_thread(Inferior& inferior, ThreadId host) {
  // One that is in the runtime or in libc may hold a lock. It yields by itself before long.
  const MachineFrame innermost = inferior.machine_frames(host, 1).front();
  if (!innermost.module || !UserCode::glue_of(*innermost.module).empty()) return false;
  const Address slot = arch::push_return_address(inferior.memory, innermost.registers);
  inferior.backend->jump(host, inferior.cpu_runtime()->yield_entry(), slot, -1);
  return true;
}

}  // namespace sonde
