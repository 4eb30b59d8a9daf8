#include "breakpoints/detours.h"

#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/error.h"
#include "expr/names.h"
#include "kernels/condition.h"
#include "target/cython.h"
#include "target/procfs.h"

namespace sonde {
namespace {

// Planting and lifting cost about as much as these hits do.
constexpr int false_hits_before_detour = 8;
constexpr std::size_t largest_function = 1 << 20;
constexpr std::size_t size_of_fini = 32;

// Where the module's last segment of code ends, and its padding starts.
Address end_of_code(Module& module) {
  Elf* elf = dwarf_getelf(module.debug_info()->dwarf());
  Address end = 0;
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    const Address start = module.loaded(segment.p_vaddr);
    if (segment.p_type == PT_LOAD && start < module.end())
      end = std::max(end, start + segment.p_memsz);
  }
  return end != 0 ? end : module.end();
}

// A program that has restricted its own system calls may be killed for one of a stub's.
bool has_own_seccomp_filter(ProcessId process) {
  return std::ranges::any_of(std::array{"Seccomp:", "Seccomp_filters:"}, [&](const char* field) {
    return procfs::status_field(process, field) != procfs::status_field(getpid(), field);
  });
}

// A thread that has ended may still be listed, and has no registers.
std::vector<ThreadId> live_threads(Inferior& inferior) {
  std::vector<ThreadId> threads = inferior.threads();
  std::erase_if(threads, [&](ThreadId thread) {
    try {
      inferior.registers(thread);
      return false;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::program_gone && error.code() != ErrorCode::usage) throw;
      return true;
    }
  });
  return threads;
}

// Writes the stub below the module's others, unless one of those is the same.
std::optional<arch::Detour> place_stub(Memory& memory, Module& module,
                                       const arch::Displaced& displaced,
                                       const std::vector<arch::ConditionSteps>& conditions,
                                       Address bell) {
  for (Address end = module.end();;) {
    std::optional<arch::Detour> detour = arch::make_detour(displaced, conditions, bell, end);
    const bool fits = detour && detour->stub.start >= end_of_code(module);
    const std::string there =
        fits ? memory.read_bytes(detour->stub.start, detour->code.size()) : "";
    if (fits && there == detour->code) return detour;
    if (const std::optional<arch::Stub> other = arch::stub_ending_at(memory, end)) {
      end = other->start;
      continue;
    }
    if (!fits || there.find_first_not_of('\0') != std::string::npos) return std::nullopt;
    memory.write_bytes(detour->stub.start, detour->code);
    return detour;
  }
}

}  // namespace

// Empty unless every breakpoint there is a plain one of the host's, with a condition.
std::vector<std::string> Detours::conditions_at(Address address) const {
  std::vector<std::string> conditions;
  for (const Sites::Bound& bound : sites_.at(address, true)) {
    const BreakpointRequest* request = table_.enabled(bound.breakpoint);
    if (request == nullptr || request->condition.empty() || bound.on_pad) return {};
    const Location::Kind kind = request->location.kind;
    if (kind != Location::Kind::line && kind != Location::Kind::function) return {};
    conditions.push_back(request->condition);
  }
  return conditions;
}

bool Detours::any_outdated() const {
  return std::ranges::any_of(hot_, [&](const auto& each) {
    return each.second.breakpoints > 0 && conditions_at(each.first) != each.second.conditions;
  });
}

void Detours::note_hit(ThreadId thread, bool has_stopped) {
  const Address address = inferior_.registers(thread).general.pc();
  const std::vector<std::string> conditions = conditions_at(address);
  if (conditions.empty()) return;
  const std::vector<Sites::Bound> bound = sites_.at(address, true);
  HotSite& site = hot_[address];
  if (site.module != bound.front().module || site.conditions != conditions)
    site = {.module = bound.front().module, .conditions = conditions};
  int true_hits = 0;
  for (const Sites::Bound& each : bound) true_hits += table_.get(each.breakpoint).hits;
  const bool was_false = std::exchange(site.true_hits, true_hits) == true_hits && !has_stopped;
  site.false_hits = was_false ? std::min(site.false_hits + 1, false_hits_before_detour) : 0;
  if (site.false_hits < false_hits_before_detour) return;
  try {
    if (!std::exchange(site.is_examined, true)) prepare(address, site, thread);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::memory_fault) throw;
  }
  is_wanted_ = site.detour.has_value();
}

std::string Detours::own_code(Address address, std::size_t size) {
  std::string bytes = inferior_.memory.read_bytes(address, size);
  for (std::size_t at = 0; at < size; ++at) {
    if (inferior_.backend->has_breakpoint(address + at))
      bytes[at] = inferior_.backend->byte_under_breakpoint(address + at);
  }
  return bytes;
}

void Detours::prepare(Address address, HotSite& site, ThreadId thread) {
  Module& module = *site.module;
  const std::optional<expr::Names> names = expr::Names::at(module, address, 0);
  if (!names ||
      (names->language() != expr::Language::c && names->language() != expr::Language::cpp))
    return;
  // The conditions are compiled with the names of the innermost inlined function.
  const std::vector<Scope>& scopes = module.scopes_at(address);
  for (const Sites::Bound& bound : sites_.at(address, true)) {
    const bool is_innermost =
        scopes.size() == 1 || bound.place.inline_position.scope == scopes.front().id;
    if (!is_innermost || CythonMap::is_source(bound.place.site.file)) return;
  }
  std::vector<arch::ConditionSteps> conditions;
  for (const std::string& condition : site.conditions) {
    if (conditions.emplace_back(compile_condition(module, address, condition)).empty()) return;
  }

  std::vector<arch::CodeRange> function;
  Dwarf_Die die = names->function();
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;) {
    if (end - start > largest_function) return;
    function.push_back({module.loaded(start), own_code(module.loaded(start), end - start)});
  }
  const MachineFrame frame = inferior_.machine_frames(thread, 1).front();
  const bool has_frame_pointer =
      frame.cfa == frame.registers.values[arch::frame_register] + arch::frame_record_size;
  const std::optional<arch::Displaced> displaced =
      arch::displace(function, address, has_frame_pointer);
  const std::optional<Address> fini = module.file()->any_symbol("_fini");
  if (!displaced || !fini) return;
  // Should Sonde be killed, the jump stays, and a later debugger may plant a trap at any statement.
  for (const Address statement :
       module.loaded(module.debug_info()->statements_around(module.in_file(address)))) {
    if (statement > address && statement < address + displaced->code.bytes.size()) return;
  }
  if (arch::reads_by_system_call(*displaced, conditions) && has_own_seccomp_filter(inferior_.id))
    return;
  // The bell must be one of the file's instructions, so that a trap on it can always be undone.
  site.bell =
      arch::first_return({module.loaded(*fini),
                          own_code(module.loaded(*fini),
                                   std::min(size_of_fini, module.end() - module.loaded(*fini)))});
  if (site.bell == 0) return;
  site.detour = place_stub(inferior_.memory, module, *displaced, conditions, site.bell);
  if (site.detour) site.original = displaced->code.bytes.substr(0, site.detour->jump.size());
}

void Detours::plant(const std::vector<Address>& traps) {
  if (!std::exchange(is_wanted_, false)) return;
  for (auto& [address, site] : hot_) {
    if (site.detour && site.false_hits == false_hits_before_detour && !plant(site, traps))
      site.false_hits = 0;
  }
}

bool Detours::plant(HotSite& site, const std::vector<Address>& traps) {
  Backend& backend = *inferior_.backend;
  const arch::Detour& detour = site.detour.value();
  const arch::Stub& stub = detour.stub;
  const auto is_within = [&](Address pc) {
    return pc > stub.site && pc < stub.site + stub.displaced_size;
  };
  if (inferior_.modules().at(stub.site) != site.module ||
      conditions_at(stub.site) != site.conditions || std::ranges::count(traps, stub.site) > 0 ||
      std::ranges::any_of(traps, is_within))
    return false;
  for (Address address = stub.site + 1; is_within(address); ++address) {
    if (backend.has_breakpoint(address)) return false;
  }
  std::vector<ThreadId> within;
  for (const ThreadId thread : live_threads(inferior_)) {
    const std::vector<MachineFrame> frames = inferior_.machine_frames(thread, SIZE_MAX);
    // A signal's handler would return into the jump.
    for (const MachineFrame& frame : std::span(frames).subspan(1)) {
      if (is_within(frame.registers.pc())) return false;
    }
    if (is_within(inferior_.registers(thread).general.pc())) within.push_back(thread);
  }
  for (const ThreadId thread : within) {
    const Address offset = inferior_.registers(thread).general.pc() - stub.site;
    backend.set_pc(thread, stub.start + stub.copy + offset);
    backend.mark_stepped_over(thread);
  }
  stubs_[stub.start] = {stub, site.bell};
  set_bells(true);
  site.breakpoints = site.conditions.size();
  for (std::size_t i = 0; i < site.breakpoints; ++i) backend.remove_breakpoint(stub.site);
  originals_[{stub.site, detour.jump}] = site.original;
  inferior_.memory.write_bytes(stub.site, detour.jump);
  return true;
}

void Detours::lift(const Halt& halt) {
  if (stubs_.empty()) return;
  Backend& backend = *inferior_.backend;
  bool were_planted = false;
  for (auto& [address, site] : hot_) {
    if (site.breakpoints == 0) continue;
    were_planted = true;
    inferior_.memory.write_bytes(address, site.original);
    for (; site.breakpoints > 0; --site.breakpoints) backend.add_breakpoint(address);
  }
  const Address hit =
      halt.kind == Halt::Kind::breakpoint ? inferior_.registers(halt.thread).general.pc() : 0;
  const auto rings_there = [&](const auto& each) { return each.second.bell == hit; };
  const bool is_at_bell = std::ranges::any_of(stubs_, rings_there);
  if (!were_planted && !is_at_bell) return;

  // The back end may be holding another thread's hit of a bell, which goes with its breakpoint.
  set_bells(false);
  // A bell that no stub has called is being run as the module is unloaded.
  if (is_at_bell && stub_of(halt.thread) == nullptr) std::erase_if(stubs_, rings_there);
  for (const ThreadId thread : live_threads(inferior_)) {
    if (const Placed* placed = stub_of(thread))
      move_out(thread, *placed, is_at_bell && thread == halt.thread);
  }
  set_bells(true);
  inferior_.forget_stop();
}

void Detours::set_bells(bool wanted) {
  Backend& backend = *inferior_.backend;
  for (const auto& [start, placed] : stubs_) {
    if (backend.has_breakpoint(placed.bell) == wanted) continue;
    wanted ? backend.add_breakpoint(placed.bell) : backend.remove_breakpoint(placed.bell);
  }
}

const Detours::Placed* Detours::stub_of(ThreadId thread) const {
  const Registers registers = inferior_.registers(thread).general;
  for (const auto& [start, placed] : stubs_) {
    const bool has_rung =
        registers.pc() == placed.bell &&
        inferior_.memory.try_read<Address>(registers.sp()) == start + placed.stub.rung;
    if (has_rung || placed.stub.contains(registers.pc())) return &placed;
  }
  return nullptr;
}

// The stub restores the registers itself, in a few single steps. Unless its hit is about to be
// examined, a thread that goes back to the site hits the breakpoint there when it resumes.
void Detours::move_out(ThreadId thread, const Placed& placed, bool is_examined) {
  Backend& backend = *inferior_.backend;
  const arch::Stub& stub = placed.stub;
  for (;;) {
    const Address pc = inferior_.registers(thread).general.pc();
    if (pc == stub.start || (stub.contains(pc) && pc >= stub.start + stub.copy)) {
      backend.set_pc(thread, stub.in_program(pc));
      if (!is_examined) backend.mark_stepped_over(thread);
      return;
    }
    if (pc != placed.bell && !stub.contains(pc)) return;
    if (pc >= stub.start + stub.body && pc < stub.start + stub.restore)
      backend.set_pc(thread, stub.start + stub.restore);
    backend.step_instruction(thread);
    const Halt halt = backend.wait_for_halt();
    if (halt.kind == Halt::Kind::stepped || halt.kind == Halt::Kind::interrupted) continue;
    // A signal's handler has come to a breakpoint. The thread finishes the stub when that returns.
    halts_.push_back(halt);
    return;
  }
}

std::optional<Halt> Detours::take_halt() {
  if (halts_.empty()) return std::nullopt;
  Halt halt = std::move(halts_.front());
  halts_.pop_front();
  return halt;
}

void Detours::lift_in(Memory& child) const {
  for (const auto& [patch, original] : originals_) {
    const auto& [address, jump] = patch;
    std::string there(jump.size(), '\0');
    child.read_some(address, there.data(), there.size());
    if (there == jump) child.write_some(address, original.data(), original.size());
  }
}

}  // namespace sonde
