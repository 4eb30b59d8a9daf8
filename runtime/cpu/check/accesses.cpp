// Judges each access of checked code. The hook has not saved the vector registers yet, so this file
// is built with -mgeneral-regs-only and calls nothing outside itself.
#include "check/arena.h"
#include "check/checker.h"
#include "engine/block.h"
#include "module_abi.h"

namespace sonde_cpu {
namespace {

bool fits(const Access& access, std::uint64_t start, std::uint64_t size) {
  return access.address - start < size && access.size <= size - (access.address - start);
}

bool is_aligned(const Access& access) {
  return (access.address & access.alignment_mask) == 0;
}

bool found(Finding& finding, Finding::Kind kind) {
  finding.kind = kind;
  return false;
}

const std::uint8_t* bytes_at(std::uint64_t address) {
  return reinterpret_cast<const std::uint8_t*>(address);
}

// A copy of a structure reads its padding too, so one written byte is enough.
bool is_partly_written(const Access& access, const std::uint8_t* written) {
  for (std::uint64_t at = 0; at < access.size; ++at) {
    if (bytes_at(access.address)[at] != arena::poison || written[at] != 0) return true;
  }
  return false;
}

bool is_sound_in_arena(const Access& access, bool is_host, Finding& finding) {
  const std::uint64_t offset = access.address - arena::layout.base;
  const arena::Region* region = arena::layout.regions[offset >> arena::granule_shift];
  const bool is_forbidden = is_host && arena::is_device_only(access.address) &&
                            (region == nullptr || !region->is_exposed);
  const bool is_misaligned = !is_host && !is_aligned(access);
  if (region != nullptr && !is_forbidden && !is_misaligned && !region->is_freed &&
      fits(access, region->start, region->size)) {
    if (!region->tracks_writes) return true;
    std::uint8_t* written = arena::layout.written + offset;
    if (!access.reads || is_partly_written(access, written)) {
      for (std::uint64_t at = 0; access.writes && at < access.size; ++at) written[at] = 1;
      return true;
    }
  }
  finding = {.access = access,
             .start = region != nullptr ? region->start : 0,
             .size = region != nullptr ? region->size : 0};
  if (is_forbidden) return found(finding, Finding::Kind::host);
  if (region != nullptr && region->is_freed) return found(finding, Finding::Kind::freed);
  if (!fits(access, finding.start, finding.size)) return found(finding, Finding::Kind::outside);
  return found(finding, is_misaligned ? Finding::Kind::misaligned : Finding::Kind::unwritten);
}

bool is_sound(const Access& access, const Registers& registers, Finding& finding) {
  Block* block = sonde_cpu_running;
  if (access.size == 0) return true;
  if (block != nullptr && access.reads && (access.is_atomic || access.is_volatile))
    block->checker()->acquire(block->view().current);
  if (arena::holds(access.address)) return is_sound_in_arena(access, block == nullptr, finding);
  return block == nullptr || block->checker()->is_sound(access, registers, finding);
}

}  // namespace

extern "C" bool sonde_cpu_access_is_sound(const Registers& registers, Finding& finding) {
  using Kind = module_abi::Access;
  const std::uint8_t* end = bytes_at(registers.return_address) + module_abi::check_tail_size;
  const std::uint8_t code = end[-1];
  const auto kind = static_cast<Kind>(code >> module_abi::access_shift & module_abi::access_mask);
  const std::uint64_t size = std::uint64_t{1} << (code & module_abi::size_mask);
  if (kind == Kind::after_write)
    return sonde_cpu_running == nullptr ||
           sonde_cpu_running->checker()->is_finished_write_sound(finding);
  if (kind <= Kind::atomic) {
    return is_sound({registers.r11, size, kind != Kind::write, kind != Kind::read,
                     kind == Kind::atomic, (code & module_abi::volatile_bit) != 0,
                     static_cast<std::uint8_t>((1 << module_abi::decode_alignment(end[-2])) - 1)},
                    registers, finding);
  }
  const std::uint64_t length = kind <= Kind::string_copy ? registers.rcx * size : registers.rdx;
  const bool copies = kind == Kind::string_copy || kind == Kind::call_copy;
  return (!copies || is_sound({.address = registers.rsi, .size = length, .reads = true}, registers,
                              finding)) &&
         is_sound({.address = registers.rdi, .size = length, .writes = true}, registers, finding);
}

const Checker::Range* Checker::find(std::uint64_t address) {
  const auto holds = [&](const Range& range) {
    return address - range.first < range.end - range.first;
  };
  if (holds(*last_found_)) return last_found_;
  if (holds(dynamic_)) return last_found_ = &dynamic_;
  std::size_t low = 0;
  for (std::size_t high = ranges_.size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (ranges_[middle].end <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low < ranges_.size() && holds(ranges_[low]) ? last_found_ = &ranges_[low] : nullptr;
}

bool Checker::is_sound(const Access& access, const Registers& registers, Finding& finding) {
  const Range* range = find(access.address);
  if (range == nullptr) return true;
  const bool is_inside = fits(access, range->start, range->size);
  if (is_inside && !range->cells && is_aligned(access)) return true;
  finding.access = access;
  finding.start = range->start;
  finding.size = range->size;
  finding.variable = range->name;
  finding.is_shared = range->cells != nullptr;
  if (!is_inside) return found(finding, Finding::Kind::outside);
  if (!is_aligned(access)) return found(finding, Finding::Kind::misaligned);
  const Touch touch = {.time = now_,
                       .return_address = registers.return_address,
                       .caller = reinterpret_cast<const std::uint64_t*>(registers.rbp)[1],
                       .thread = static_cast<std::uint16_t>(worker_.current),
                       .wrote = access.writes,
                       .is_atomic = access.is_atomic,
                       .is_volatile = access.is_volatile};
  return is_shared_access_sound(*range, access, touch, finding);
}

bool Checker::is_shared_access_sound(const Range& range, const Access& access, Touch touch,
                                     Finding& finding) {
  const std::uint64_t end = access.address - range.start + access.size;
  bool is_written = false;
  for (std::uint64_t at = access.address - range.start; at < end; at = (at / word + 1) * word) {
    Cell& cell = range.cells.get()[at / word];
    const std::uint64_t count = end - at < word - at % word ? end - at : word - at % word;
    touch.bytes = static_cast<std::uint8_t>(((1U << count) - 1) << at % word);
    if (cell.write.time < block_start_) cell.written = 0;
    is_written = is_written || (cell.written & touch.bytes) != 0;

    if (access.reads && !cell.write.is_agreed && conflict(cell.write, touch)) {
      finding.other = cell.write;
      return found(finding, Finding::Kind::race);
    }
    if (!access.writes) {
      if (cell.reads[0].thread != touch.thread) cell.reads[1] = cell.reads[0];
      cell.reads[0] = touch;
      continue;
    }
    for (const Touch* earlier : {&cell.write, &cell.reads[0], &cell.reads[1]}) {
      if (!conflict(*earlier, touch)) continue;
      finding.kind = Finding::Kind::race;
      finding.other = *earlier;
      if (access.reads || access.size > suspect_.before.size()) return false;
      suspect(finding, cell);
      break;
    }
    cell.write = touch;
    cell.written |= touch.bytes;
  }
  return !access.reads || is_written || found(finding, Finding::Kind::unwritten);
}

bool Checker::conflict(const Touch& earlier, const Touch& now) const {
  if (earlier.time < barrier_ || earlier.thread == now.thread || (earlier.bytes & now.bytes) == 0)
    return false;
  if ((earlier.is_atomic || earlier.is_volatile) && (now.is_atomic || now.is_volatile))
    return false;
  if (released_[earlier.thread] > earlier.time && acquired_[now.thread] > earlier.time)
    return false;
  const int warp = now.thread >> warp_shift_;
  if (warp != earlier.thread >> warp_shift_) return true;
  // With volatile, the lanes of a warp move together.
  if (earlier.is_volatile || now.is_volatile) return false;
  return warp_barriers_[warp] <= earlier.time &&
         met_[now.thread][earlier.thread - (warp << warp_shift_)] <= earlier.time;
}

void Checker::suspect(const Finding& finding, Cell& cell) {
  if (suspect_.last_cell == nullptr) {
    suspect_.finding = finding;
    suspect_.first_cell = &cell;
    for (std::uint64_t at = 0; at < finding.access.size; ++at)
      suspect_.before[at] = bytes_at(finding.access.address)[at];
  }
  if (finding.access.address == suspect_.finding.access.address) suspect_.last_cell = &cell;
}

bool Checker::is_finished_write_sound(Finding& finding) {
  if (suspect_.last_cell == nullptr) return true;
  const Access& access = suspect_.finding.access;
  for (std::uint64_t at = 0; at < access.size; ++at) {
    if (suspect_.before[at] == bytes_at(access.address)[at]) continue;
    finding = suspect_.finding;
    return false;
  }
  for (Cell* cell = suspect_.first_cell; cell <= suspect_.last_cell; ++cell)
    cell->write.is_agreed = suspect_.finding.other.wrote;
  suspect_.last_cell = nullptr;
  return true;
}

}  // namespace sonde_cpu
