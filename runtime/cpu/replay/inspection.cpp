// The slow path of the access hook: large writes, and the calls that a replay must not repeat.
#include "check/findings.h"
#include "engine/block.h"
#include "replay/recording.h"

namespace sonde_cpu::replay {
namespace {

// No other kernel thread runs between a call's hook and the call.
Input diverted;

std::uint64_t print_nothing() {
  return 0;
}

// Freeing is put off until the recording is dropped, since a replay needs the memory as it was.
std::uint64_t call_diverted(std::uint64_t first, std::uint64_t second) {
  diverted.arguments = {first, second};
  return sonde_cpu_running->recording()->read_input(diverted, [](const Input& input) {
    if (input.kind == Input::Kind::release) return std::uint64_t{0};
    return input.function(input.arguments[0], input.arguments[1]);
  });
}

}  // namespace

bool Recording::inspect(const module_abi::Point& point, CallRegisters& registers,
                        std::uint64_t stack_end) {
  using Kind = module_abi::Access;
  // The callee of these calls is in r11.
  if (point.access == Kind::call_print && !is_new_print())
    registers.r11 = reinterpret_cast<std::uint64_t>(&print_nothing);
  if (point.access == Kind::call_allocate || point.access == Kind::call_release) {
    diverted = {
        point.access == Kind::call_allocate ? Input::Kind::allocation : Input::Kind::release,
        reinterpret_cast<Input::Function>(registers.r11)};
    registers.r11 = reinterpret_cast<std::uint64_t>(&call_diverted);
  }
  if (point.access == Kind::new_frame) clear_frame(point, registers);
  if (point.access > Kind::call_copy) return true;
  return for_each_access(point, registers, [&](const Access& access) {
    // A replay builds every stack anew, and what a slot holds before its first write may differ.
    return !access.writes || stack_end - access.address <= Stacks::size ||
           sonde_cpu_running->stack_around(access.address) ||
           writes_.add(
               {access.address, 0, 0, thread().block, static_cast<std::uint16_t>(thread().thread)},
               access.size, point, registers, travel_ != nullptr);
  });
}

}  // namespace sonde_cpu::replay
