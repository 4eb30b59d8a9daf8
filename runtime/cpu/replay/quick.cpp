// The recording's part in the hooks. They have not saved the vector registers yet, so this file is
// built with -mgeneral-regs-only, and its entries are flattened to call nothing.
#include "check/findings.h"
#include "engine/stacks.h"
#include "replay/recording.h"
#include "replay/travel.h"

namespace sonde_cpu::replay {
namespace {

using Kind = module_abi::Access;

}  // namespace

// A variable that has no value yet must show the same in a replay, and not its later value.
void clear_frame(const module_abi::Point& point, const CallRegisters& registers) {
  auto* const frame =
      reinterpret_cast<volatile std::uint64_t*>(reinterpret_cast<std::uint64_t>(&registers + 1));
  for (std::uint64_t word = 0; word < point.traits / sizeof *frame; ++word) frame[word] = 0;
}

bool WriteLog::try_add(abi::Write write, const module_abi::Point& point,
                       const CallRegisters& registers, bool is_replay) {
  const std::uint64_t address = write.address;
  if ((address & (write.size - 1)) != 0 ||
      readable_[(address >> page_shift) % page_slots] != tag_of(address))
    return false;
  if (write.size == sizeof(std::uint32_t)) {
    write.old_bytes = load<std::uint32_t>(address);
  } else if (write.size == sizeof(std::uint64_t)) {
    write.old_bytes = load<std::uint64_t>(address);
  } else if (write.size == sizeof(std::uint16_t)) {
    write.old_bytes = load<std::uint16_t>(address);
  } else if (write.size == 1) {
    write.old_bytes = load<std::uint8_t>(address);
  } else {
    return false;
  }
  abi::Write& slot = ring_[slot_];
  if (is_replay) {
    if (shown.write_count >= end_ || slot.address != address || slot.old_bytes != write.old_bytes)
      return false;
  } else {
    if (shown.write_count == limit_) return false;
    write.site = user_sites_.recall(point, registers);
    if (write.site == 0) return false;
    slot = write;
  }
  ++shown.write_count;
  if (++slot_ == capacity_) slot_ = 0;
  return true;
}

[[gnu::flatten]] bool Recording::passes(const CallRegisters& registers, std::uint64_t stack_end) {
  if (passes(registers.point(), registers, stack_end)) return true;
  wants_inspection = true;
  return false;
}

bool Recording::passes(const module_abi::Point& point, const CallRegisters& registers,
                       std::uint64_t stack_end) {
  if (sonde_cpu_recording.is_suspended != 0) return true;
  last_access = registers.return_address + module_abi::check_tail_size;
  if (travel_ != nullptr && !travel_->passes(at(last_access), point.access == Kind::new_frame ||
                                                                  point.access == Kind::after_call))
    return false;
  switch (point.access) {
    case Kind::write:
    case Kind::update:
    case Kind::atomic:
      return stack_end - registers.r11 <= Stacks::size ||
             writes_.try_add({registers.r11, 0, 0, thread().block,
                              static_cast<std::uint16_t>(thread().thread), point.size},
                             point, registers, travel_ != nullptr);
    case Kind::string_fill:
    case Kind::string_copy:
    case Kind::call_fill:
    case Kind::call_copy:
      return stack_end - registers.rdi <= Stacks::size;
    case Kind::new_frame:
      clear_frame(point, registers);
      return true;
    case Kind::call_allocate:
    case Kind::call_release:
    case Kind::call_print:
      return false;
    default:
      return true;
  }
}

}  // namespace sonde_cpu::replay
