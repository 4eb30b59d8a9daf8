// Passes the accesses that are plainly right. The hook has not saved the vector registers yet, so
// this file is built with -mgeneral-regs-only, and its functions are flattened to call nothing
// outside it.
#include "check/arena.h"
#include "check/checker.h"
#include "check/poison.h"
#include "engine/block.h"

__thread std::uint64_t sonde_cpu_watches_write;

namespace sonde_cpu {
namespace {

using Kind = module_abi::Access;
constexpr unsigned int strong = module_abi::is_atomic | module_abi::is_volatile;
constexpr unsigned int recorded_traits =
    strong | module_abi::has_block_scope | static_cast<unsigned int>(module_abi::is_cas);
// The processor's own prefetching stops at the end of each page.
constexpr std::size_t records_ahead = 64;

// One store, since blocks on other cores write the same records. The register is the program's.
void store_whole(Record* to, const Record& record) {
  Record saved;
  asm("movups %%xmm15, %1\n\tmovq %2, %%xmm15\n\tpinsrq $1, %3, %%xmm15\n\t"
      "movups %%xmm15, %0\n\tmovups %1, %%xmm15"
      : "=m"(*to), "=m"(saved)
      : "r"(record.who), "r"(record.when));
}

bool starts_with_poison(const Access& access) {
  if (access.size >= word_size && access.address % 2 == 0)
    return load<std::uint32_t>(access.address) == poison::word;
  return poison::is_at_byte(access.address);
}

[[gnu::flatten, gnu::noinline]] bool host_passes(const CallRegisters& registers) {
  const module_abi::Point& point = registers.point();
  if (point.access > Kind::call_copy) return point.access != Kind::call_tensor;
  return for_each_access(point, registers, [](const Access& access) {
    if (!arena::holds(access.address)) return true;
    const arena::Region* region = arena::region_at(access.address);
    return region != nullptr && !region->is_freed && access.fits(region->start, region->size) &&
           (region->is_exposed || !arena::is_device_only(access.address)) &&
           region->shadow.is_idle();
  });
}

[[gnu::flatten, gnu::noinline]] bool passes_recorded_and_checked(Block& block,
                                                                 const CallRegisters& registers) {
  return block.recording()->passes(registers, block.stack_end()) &&
         block.checker()->passes(registers);
}

}  // namespace

extern "C" [[gnu::flatten]] bool sonde_cpu_access_passes(const CallRegisters& registers) {
  Block* block = sonde_cpu_running;
  if (block == nullptr) return host_passes(registers);
  Checker* checker = block->checker();
  if (block->recording() == nullptr) return checker == nullptr || checker->passes(registers);
  return checker == nullptr ? block->recording()->passes(registers, block->stack_end())
                            : passes_recorded_and_checked(*block, registers);
}

[[gnu::flatten, gnu::noinline]] bool Checker::passes_without_shortcut(
    const CallRegisters& registers) {
  return passes(registers.point(), registers, block_.stack_end());
}

template <Checker::Space space>
[[gnu::flatten, gnu::noinline]] bool Checker::remember_another_read(Record* first,
                                                                    std::size_t plane, Record now) {
  remember({first, plane}, now, space, false);
  return true;
}

// Takes only the cases in which each earlier access is alone and plainly before this one.
template <Checker::Space space, bool writes>
[[gnu::flatten, gnu::noinline]] bool Checker::passes_by_shortcut(const Shortcut& shortcut,
                                                                 const CallRegisters& registers) {
  Record* const written =
      shortcut.history.first_write + (registers.r11 - shortcut.start) / word_size;
  Record* const read = written + shortcut.history.plane;
  const Record now = {shortcut.who | serial_ << Record::serial_shift |
                          static_cast<std::uint64_t>(worker_.current) << Record::thread_shift,
                      std::uint64_t{now_} << 32 | static_cast<std::uint32_t>(shortcut.code)};
  const auto is_past = [&](const Record* record) {
    const std::uint64_t who = record->who;
    if ((who & Record::has_second) != 0) return false;
    if (who >> Record::serial_shift != serial_)
      return space == Space::shared || who >> Record::serial_shift < horizon_;
    return (who ^ now.who) >> Record::thread_shift == 0 || record->time() < barrier_;
  };
  if (space == Space::global) {
    __builtin_prefetch(written + records_ahead);
    __builtin_prefetch(read + records_ahead);
  }
  const bool is_plain =
      writes
          ? !watches_values_ && (is_past(read) || (space == Space::shared && is_gone(*read, space)))
      : space == Space::shared
          ? written->serial() == serial_ && written->written() != 0
          : !shortcut.may_be_unwritten || load<std::uint32_t>(registers.r11) != poison::word;
  if (!is_plain || !is_past(written)) return passes_without_shortcut(registers);
  if (!writes && !is_past(read))
    return remember_another_read<space>(written, shortcut.history.plane, now);
  if (space == Space::shared) {
    *(writes ? written : read) = now;
  } else {
    store_whole(writes ? written : read, now);
  }
  return true;
}

bool Checker::passes(const CallRegisters& registers) {
  const Shortcut& shortcut = shortcut_of(registers.return_address);
  if (shortcut.code != registers.return_address || shortcut.launch != first_serial_ || !is_on_ ||
      registers.r11 - shortcut.start >= shortcut.size || registers.r11 % word_size != 0)
    return passes_without_shortcut(registers);
  if (shortcut.space == Space::shared) {
    return shortcut.writes ? passes_by_shortcut<Space::shared, true>(shortcut, registers)
                           : passes_by_shortcut<Space::shared, false>(shortcut, registers);
  }
  return shortcut.writes ? passes_by_shortcut<Space::global, true>(shortcut, registers)
                         : passes_by_shortcut<Space::global, false>(shortcut, registers);
}

void Checker::keep_shortcut(const Window& window, const Access& access, std::uint64_t code) {
  if (window.start % word_size != 0) return;
  constexpr std::uint64_t all_bytes = 0xf;
  Shortcut& shortcut = shortcut_of(code);
  shortcut.code = code;
  shortcut.launch = first_serial_;
  shortcut.start = window.start;
  shortcut.size = window.size / word_size * word_size;
  shortcut.history = window.history;
  shortcut.who = (access.traits & recorded_traits) | all_bytes << Record::bytes_shift |
                 (access.writes ? all_bytes << Record::written_shift : 0);
  shortcut.space = window.space;
  shortcut.writes = access.writes;
  shortcut.may_be_unwritten = window.may_be_unwritten;
}

bool Checker::passes(const Point& point, const CallRegisters& registers, std::uint64_t stack_end) {
  if (point.access <= Kind::call_copy) {
    return for_each_access(point, registers, [&](const Access& access) {
      return passes(point, access, registers, stack_end);
    });
  }
  if (point.access == Kind::after_write)
    return sonde_cpu_watches_write == 0 || passes_after_write();
  if (point.access == Kind::enter_frame && is_on_) enter_frame(point, registers);
  // The library's algorithms, which have no arguments on record, free what they allocate.
  if (point.access == Kind::call_allocate &&
      (point.line != 0 || !launch_->argument_objects.empty()))
    arena::layout.kernels_allocate = true;
  return true;
}

std::size_t Checker::slot_of(const Point& point, std::uint64_t address) {
  const auto key = reinterpret_cast<std::uint64_t>(&point) +
                   31 * reinterpret_cast<std::uint64_t>(arena::region_at(address));
  return (key * 0x9e3779b97f4a7c15 >> 32) % window_count;
}

bool Checker::passes(const Point& point, const Access& access, const CallRegisters& registers,
                     std::uint64_t stack_end) {
  if (stack_end - access.address <= Stacks::size)
    return !is_on_ || passes_on_stack(point, access, registers);
  if (!is_on_) {
    if (access.writes) watch(point, access, Space::global);
    return true;
  }
  const Window* window = &windows_[slot_of(point, access.address)];
  for (const Window* last = window + longest_probe - 1;
       window->point != &point || window->launch != first_serial_ ||
       window->writes != access.writes || !access.fits(window->start, window->size);
       ++window) {
    if (window == last || window->launch != first_serial_) return false;
  }
  const Space space = window->space;
  if (space == Space::unchecked) return true;
  if ((access.address & access.alignment_mask) != 0 ||
      (access.reads && window->may_be_unwritten && starts_with_poison(access)))
    return false;

  if (point.access <= Kind::write && access.size == word_size && point.line != 0 &&
      access.alignment_mask < word_size && !access.has(strong))
    keep_shortcut(*window, access, registers.return_address);

  const std::uint64_t site = user_sites_.recall(point, registers);
  if (site == 0) return false;
  if (access.has(strong) && !passes_strong(access)) return false;
  if (access.has(strong)) note_lock(access, registers);

  const Record whole = record_of(access, static_cast<std::uint32_t>(site));
  const std::uint64_t end = access.address + access.size;
  History history = window->history;
  history.first_write += access.address / word_size - window->start / word_size;
  const bool is_one_word = access.size == word_size && access.address % word_size == 0;
  for (std::uint64_t at = access.address;; at = next_word(at), ++history.first_write) {
    const unsigned int bytes = is_one_word ? 0xf : bytes_of_word(at, end);
    const Record now = {whole.who | bytes << Record::bytes_shift, whole.when};
    const auto are_safe = [&](Record* first) {
      return is_plainly_safe(*first, now, space, access.writes) &&
             (!first->has(Record::has_second) ||
              is_plainly_safe(*history.second(first), now, space, access.writes));
    };
    const Record& written = *history.writes();
    if (space == Space::shared && access.reads &&
        (written.serial() != serial_ || (written.written() & now.bytes()) == 0))
      return false;
    if (!are_safe(history.writes()) || (access.writes && !are_safe(history.reads()))) return false;
    remember(history, now, space, access.writes);
    if (is_one_word || next_word(at) >= end) break;
  }
  if (access.writes) watch(point, access, space);
  return true;
}

bool Checker::passes_on_stack(const Point& point, const Access& access,
                              const CallRegisters& registers) {
  if (point.local.distance != 0) {
    const auto& local = *point.local.as<const module_abi::Local>();
    if (!access.fits(registers.rbp + local.offset, local.size)) return false;
  } else if (std::uint64_t base = 0;
             access.has(module_abi::is_indexed) && overrun_array(access.address, base) != nullptr) {
    return false;
  }
  if (access.reads && point.line != 0 && access.size >= word_size && starts_with_poison(access))
    return false;
  if (access.writes) watch(point, access, Space::stack);
  return true;
}

// An atomic or volatile access, with no release to publish and no acquire to finish.
bool Checker::passes_strong(const Access& access) {
  ThreadState& thread = self();
  const std::uint64_t word = access.address / word_size;
  if (access.writes && has_fenced_ && thread.released_flag != word) return false;
  if (!access.reads) return true;
  if (thread.flag != word && thread.flag != 0 && launch_->handoffs.are_used()) return false;
  thread.flag = word;
  thread.flag_needs_fence = access.has(module_abi::needs_fence);
  thread.updated_word = access.has(module_abi::feeds_store) ? word : 0;
  has_flags_ = true;
  return true;
}

// The processor's compare-and-swap has the value that it expects in eax.
void Checker::note_lock(const Access& access, const CallRegisters& registers) {
  const auto expected = static_cast<std::uint32_t>(registers.rax);
  if (access.has(module_abi::needs_fence) && access.size == word_size &&
      load<std::uint32_t>(access.address) == expected)
    self().lock = {access.address / word_size, expected, ++now_};
}

void Checker::watch(const Point& point, const Access& access, Space space) {
  if (!watches_values_) return;
  write_.point = &point;
  write_.access = access;
  write_.space = space;
  sonde_cpu_watches_write = 1;
}

// Anything that may be a NaN, of any width, is inspected. So is the poison as an integer.
bool Checker::passes_after_write() {
  if (write_.keeps_bytes || self().stores_unwritten) return false;
  const Access& access = write_.access;
  for (std::uint64_t at = 0; write_.space != Space::stack && at + 2 <= access.size; at += 2) {
    if ((load<std::uint16_t>(access.address + at) & 0x7c00) == 0x7c00) return false;
  }
  sonde_cpu_watches_write = 0;
  return true;
}

void Checker::enter_frame(const Point& point, const CallRegisters& registers) {
  const auto* const locals = point.local.as<const module_abi::Local>();
  const auto stack_top = reinterpret_cast<std::uint64_t>(&registers + 1);
  bool has_gaps = false;
  for (const module_abi::Local* local = locals; local->size != 0; ++local) {
    has_gaps = has_gaps || local->gap != 0;
    const std::uint64_t start = registers.rbp + local->offset;
    if (local->starts_unwritten == 0 || start < stack_top || start % 2 != 0) continue;
    for (std::uint64_t at = 0; at + word_size <= local->size; at += word_size)
      *reinterpret_cast<volatile std::uint32_t*>(start + at) = poison::word;
  }
  if (!has_gaps) return;
  // Frames at this depth or deeper have ended. With no room left, the innermost gives way.
  auto& frames = self().frames;
  std::size_t index = 0;
  while (index + 1 < frames.size() && frames[index].base > registers.rbp) ++index;
  frames[index] = {registers.rbp, load<std::uint64_t>(registers.rbp + sizeof registers.rbp),
                   locals};
  if (index + 1 < frames.size()) frames[index + 1].base = 0;
}

const module_abi::Local* Checker::overrun_array(std::uint64_t address, std::uint64_t& base) {
  for (const Frame& frame : self().frames) {
    base = frame.base;
    if (base == 0) break;
    if (load<std::uint64_t>(base + sizeof base) != frame.return_address) continue;
    for (const module_abi::Local* local = frame.locals; local->size != 0; ++local) {
      if (address - (base + local->offset + local->size) < local->gap) return local;
    }
  }
  return nullptr;
}

void Checker::start_thread(ThreadState& state) const {
  state.block = serial_;
  state.is_excused = state.stores_unwritten = false;
  state.flag = state.updated_word = state.released_flag = state.frames[0].base = 0;
  state.block_fence = state.device_fence = {};
  state.lock.word = 0;
  state.known.clear();
  state.unfenced.clear();
}

Record Checker::record_of(const Access& access, std::uint32_t site) const {
  static_assert(recorded_traits < Record::has_second &&
                Record::is_atomic == module_abi::is_atomic &&
                Record::has_block_scope == module_abi::has_block_scope);
  return {serial_ << Record::serial_shift |
              static_cast<std::uint64_t>(worker_.current) << Record::thread_shift |
              (access.traits & recorded_traits),
          std::uint64_t{now_} << 32 | site};
}

// Whether barriers, streams or the thread's own order put it before the present access.
bool Checker::is_earlier(const Record& record, Space space) const {
  const Serial serial = record.serial();
  if (serial == serial_) {
    const int thread = worker_.current;
    if (record.time() < barrier_ || record.thread() == thread) return true;
    const int warp = thread >> warp_shift_;
    return record.thread() >> warp_shift_ == warp &&
           (record.time() < warp_barriers_[warp] ||
            (record.time() < threads_[thread].lanes_met &&
             record.time() < met_[thread][record.thread() - (warp << warp_shift_)]));
  }
  if (serial < horizon_ || space == Space::shared) return true;
  if (serial - first_serial_ < block_count_)
    return grid_times_ != nullptr && record.time() < grid_times_[serial - first_serial_];
  for (const Extent& work : earlier_work_) {
    if (work.holds(serial)) return true;
  }
  return serial > first_serial_;
}

// Whether it comes before every access that is still to come in this launch.
bool Checker::is_gone(const Record& record, Space space) const {
  return space == Space::shared ? record.serial() != serial_ || record.time() < barrier_
                                : record.serial() < horizon_;
}

bool Checker::is_plainly_safe(const Record& earlier, const Record& now, Space space,
                              bool writes) const {
  if (earlier.serial() < horizon_ || is_earlier(earlier, space) ||
      (earlier.bytes() & now.bytes()) == 0)
    return true;
  if (!earlier.is_strong() || !now.is_strong()) return false;
  if (earlier.serial() != serial_ && ((earlier.who | now.who) & Record::has_block_scope) != 0)
    return false;
  if (now.has(Record::is_atomic)) return true;
  return !writes && !launch_->handoffs.are_used();
}

// The second record is for the access that is likeliest to race with a later one: plain rather than
// atomic, and from far away rather than near.
int Checker::worth_of(const Record& record, Space space) const {
  int distance = record.serial() - first_serial_ < block_count_ ? 3 : 4;
  if (record.serial() == serial_)
    distance = (record.thread() ^ worker_.current) >> warp_shift_ ? 2 : 1;
  return (record.is_strong() ? 0 : 5) + (is_earlier(record, space) ? 0 : distance);
}

void Checker::remember(const History& history, Record now, Space space, bool writes) {
  Record* const first = writes ? history.writes() : history.reads();
  const Record old = *first;
  const auto store = [&](Record* to, const Record& record) {
    if (space == Space::shared) {
      *to = record;
    } else {
      store_whole(to, record);
    }
  };
  if (writes) {
    const unsigned int before =
        space == Space::global || old.serial() == serial_ ? old.written() : 0;
    now.who |= (before | now.bytes()) << Record::written_shift;
  }
  if (!is_gone(old, space)) {
    now.who |= old.who & Record::has_second;
    const bool is_superseded = is_earlier(old, space) && (old.bytes() & ~now.bytes()) == 0 &&
                               (old.is_strong() || !now.is_strong());
    Record* const second = history.second(first);
    if (!is_superseded && (!old.has(Record::has_second) || is_gone(*second, space) ||
                           worth_of(old, space) > worth_of(*second, space))) {
      store(second, old);
      now.who |= Record::has_second;
    }
  }
  store(first, now);
}

void Checker::remember_all(const Window& window, const Access& access, std::uint32_t site) {
  const Record whole = record_of(access, site);
  const std::uint64_t end = access.address + access.size;
  History history = window.history;
  history.first_write += access.address / word_size - window.start / word_size;
  for (std::uint64_t at = access.address; at < end; at = next_word(at), ++history.first_write) {
    remember(history, {whole.who | bytes_of_word(at, end) << Record::bytes_shift, whole.when},
             window.space, access.writes);
  }
}

}  // namespace sonde_cpu
