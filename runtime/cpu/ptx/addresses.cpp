// PTX's addresses. Shared memory lies in several places, so a 32-bit address names one of the host
// thread's windows in its top byte. The low 20 bits are the generic address's, which keeps
// alignment.
#include <link.h>

#include <vector>

#include "engine/block.h"
#include "engine/text.h"
#include "ptx/threads.h"

using namespace sonde_cpu;
using namespace sonde_cpu::ptx;

namespace {

constexpr int window_bits = 24;
constexpr Bits window_size = Bits{1} << window_bits;
constexpr Bits window_step = Bits{1} << 20;
constexpr Bits most_windows = 126;  // so that an address fits in an int

std::vector<Bits>& windows() {
  thread_local std::vector<Bits> starts;
  return starts;
}

bool is_thread_local(Bits address) {
  const auto holds = [](dl_phdr_info* module, std::size_t, void* wanted) {
    const Bits offset = *static_cast<Bits*>(wanted) - reinterpret_cast<Bits>(module->dlpi_tls_data);
    for (int index = 0; index < module->dlpi_phnum && module->dlpi_tls_data != nullptr; ++index) {
      if (module->dlpi_phdr[index].p_type == PT_TLS && offset < module->dlpi_phdr[index].p_memsz)
        return 1;
    }
    return 0;
  };
  return dl_iterate_phdr(holds, &address) != 0;
}

}  // namespace

Bits sonde_cpu_ptx_shared_offset(Bits generic) noexcept {
  std::vector<Bits>& starts = windows();
  std::size_t index = 0;
  // An address stays clear of its window's ends, so that sums with it do not leave the window.
  while (index < starts.size() &&
         generic - starts[index] - window_step >= window_size - 2 * window_step)
    ++index;
  if (index == most_windows) return 0;
  if (index == starts.size())
    starts.push_back(generic / window_step * window_step - window_size / 2);
  return (index + 1) << window_bits | (generic - starts[index]);
}

void* sonde_cpu_ptx_address(Bits address, bool is_shared, unsigned int alignment,
                            Place place) noexcept {
  // A GPU takes a whole generic address for a shared one too.
  if (is_shared && address >> 32 == 0) {
    const Bits index = (address >> window_bits) - 1;
    if (index >= windows().size()) {
      fail(cudaErrorIllegalAddress,
           format("%#llx is no address in shared memory. Make one with __cvta_generic_to_shared",
                  address)
               .c_str(),
           place);
    }
    address = windows()[index] + address % window_size;
  }
  if (alignment != 0 && address % alignment != 0) {
    fail(cudaErrorMisalignedAddress,
         format("misaligned address: the instruction needs a multiple of %u, and %#llx is none",
                alignment, address)
             .c_str(),
         place);
  }
  return reinterpret_cast<void*>(address);
}

Space sonde_cpu_ptx_space(Bits generic) noexcept {
  if (sonde_cpu_running == nullptr) return in_global;
  if (sonde_cpu_running->stack_end() - generic <= Stacks::size) return in_local;
  const bool is_dynamic =
      generic - reinterpret_cast<Bits>(sonde_cpu_dynamic_shared) < limits::resident_shared_bytes;
  return is_dynamic || is_thread_local(generic) ? in_shared : in_global;
}
