#include "cc/barrier_jumps.h"

#include <fmt/format.h>

namespace sonde::cc {

std::string jump_to_barriers(std::string_view assembly) {
  constexpr std::string_view call = "\tcall\t*sonde_cpu_syncthreads@GOTPCREL(%rip)";
  std::string out;
  out.reserve(assembly.size());
  int label = 0;
  for (std::size_t at = 0; (at = assembly.find(call)) != std::string_view::npos;) {
    out += assembly.substr(0, at);
    out += fmt::format(
        "\tleaq .Lsonde_barrier_{0}(%rip), %rax\n"
        "\tjmp *sonde_cpu_syncthreads_by_jump@GOTPCREL(%rip)\n.Lsonde_barrier_{0}:",
        ++label);
    assembly.remove_prefix(at + call.size());
  }
  return out += assembly;
}

}  // namespace sonde::cc
