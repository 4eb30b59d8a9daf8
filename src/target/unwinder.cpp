#include "target/unwinder.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <span>

#include "target/arch/arch.h"
#include "target/arch/detour.h"
#include "target/interrupted_calls.h"

namespace sonde {
namespace {

// Above the deepest stack that fits in memory by default; it ends a loop through signal frames.
constexpr std::size_t most_frames = 1'000'000;
// How far past a frame with no unwind information its caller is looked for.
constexpr std::size_t scanned_words = 8192;

bool kept_across_calls(std::size_t which) {
  return std::ranges::count(arch::callee_saved_registers, which) > 0;
}

struct Outcome {
  std::uint64_t value;
  bool is_value;  // otherwise it is the address of the value
};

std::optional<std::uint64_t> apply_binary(unsigned atom, std::uint64_t a, std::uint64_t b) {
  switch (atom) {
    case DW_OP_plus:
      return a + b;
    case DW_OP_minus:
      return a - b;
    case DW_OP_mul:
      return a * b;
    case DW_OP_and:
      return a & b;
    case DW_OP_shl:
      return a << (b & 63U);
    case DW_OP_ge:
      return static_cast<std::int64_t>(a) >= static_cast<std::int64_t>(b) ? 1 : 0;
    default:
      return std::nullopt;
  }
}

// The part of DWARF's expression language that unwind tables use.
std::optional<Outcome> evaluate(std::span<const Dwarf_Op> program, const Memory& memory,
                                const Registers& registers, Address cfa) {
  std::vector<std::uint64_t> stack;
  bool is_value = false;
  for (const Dwarf_Op& op : program) {
    const unsigned atom = op.atom;
    const bool numbered_base = atom >= DW_OP_breg0 && atom <= DW_OP_breg31;
    if (numbered_base || atom == DW_OP_bregx || atom == DW_OP_regx) {
      const std::size_t which = numbered_base ? atom - DW_OP_breg0 : op.number;
      if (which >= arch::register_count || !registers.has(which)) return std::nullopt;
      stack.push_back(registers.values[which] + (numbered_base ? op.number : op.number2));
      is_value = atom == DW_OP_regx;
    } else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
      stack.push_back(atom - DW_OP_lit0);
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
      stack.push_back(op.number);
    } else if (atom == DW_OP_call_frame_cfa) {
      stack.push_back(cfa);
    } else if (stack.empty()) {
      return std::nullopt;
    } else if (atom == DW_OP_stack_value) {
      is_value = true;
    } else if (atom == DW_OP_plus_uconst) {
      stack.back() += op.number;
    } else if (atom == DW_OP_deref) {
      const auto word = memory.try_read<std::uint64_t>(stack.back());
      if (!word) return std::nullopt;
      stack.back() = *word;
    } else {
      if (stack.size() < 2) return std::nullopt;
      const auto result = apply_binary(atom, stack[stack.size() - 2], stack.back());
      if (!result) return std::nullopt;
      stack.pop_back();
      stack.back() = *result;
    }
  }
  if (stack.empty()) return std::nullopt;
  return Outcome{stack.back(), is_value};
}

using Rules = std::unique_ptr<Dwarf_Frame, decltype(&std::free)>;

Rules rules_at(Module& module, Address address) {
  Dwarf_Frame* rules = nullptr;
  const auto found_in = [&](Dwarf_CFI* tables) {
    return tables != nullptr && dwarf_cfi_addrframe(tables, module.in_file(address), &rules) == 0;
  };
  if (module.file() != nullptr && !found_in(module.file()->unwind_tables())) {
    if (DebugInfo* info = module.debug_info()) found_in(info->unwind_tables());
  }
  return {rules, &std::free};
}

// The caller's registers. Its pc is unknown at the end of the stack.
std::optional<Registers> caller_by_rules(const Memory& memory, MachineFrame& frame) {
  const Registers& own = frame.registers;
  if (!frame.module) return std::nullopt;
  const Rules rules = rules_at(*frame.module, own.code_address());
  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  if (!rules || dwarf_frame_cfa(rules.get(), &ops, &count) != 0) return std::nullopt;
  const std::optional<Outcome> cfa = evaluate({ops, count}, memory, own, 0);
  if (!cfa) return std::nullopt;
  frame.cfa = cfa->value;
  bool interrupts = false;
  dwarf_frame_info(rules.get(), nullptr, nullptr, &interrupts);
  // The kernel's frame starts with the context, and reads its CFA from there. The CPU device's
  // yield interrupts its caller too, but is an ordinary frame.
  frame.delivers_signal = interrupts && ops[count - 1].atom == DW_OP_deref;
  if (frame.delivers_signal) return arch::registers_in_signal_context(memory, own.sp());

  Registers caller{.interrupted = interrupts, .vector_image = own.vector_image};
  for (std::size_t which = 0; which < arch::register_count; ++which) {
    std::array<Dwarf_Op, 3> buffer{};
    if (dwarf_frame_register(rules.get(), static_cast<int>(which), buffer.data(), &ops, &count) !=
        0) {
      continue;
    }
    if (count == 0) {
      if (kept_across_calls(which) && own.has(which)) {
        caller.set(which, own.values[which], own.saved_at[which]);
      }
      continue;
    }
    const std::optional<Outcome> outcome = evaluate({ops, count}, memory, own, frame.cfa);
    if (outcome && outcome->is_value) {
      caller.set(which, outcome->value);
    } else if (const auto word =
                   outcome ? memory.try_read<std::uint64_t>(outcome->value) : std::nullopt) {
      caller.set(which, *word, outcome->value);
    } else if (which == arch::pc_register) {
      return std::nullopt;
    }
  }
  if (!caller.has(arch::sp_register)) caller.set(arch::sp_register, frame.cfa);
  return caller;
}

bool follows_a_call(const Memory& memory, const Modules& modules, Address address) {
  return modules.at(address) && arch::follows_a_call(memory, address);
}

// Its caller is the entry point, which has no tables in a program built for an old glibc.
bool starts_the_program(const MachineFrame& frame) {
  return symbol_of(frame).starts_with("__libc_start_main");
}

// Whether the tables lead from here to the very end of a stack, each time through a call. Stale
// return addresses almost never do.
bool unwinds_to_the_end(const Memory& memory, const Modules& modules, Registers registers) {
  MachineFrame callee;
  for (std::size_t depth = 0; depth < most_frames; ++depth) {
    MachineFrame frame{.registers = registers, .module = modules.at(registers.code_address())};
    const std::optional<Registers> caller = caller_by_rules(memory, frame);
    if (!caller) return starts_the_program(callee);
    if (!caller->has(arch::pc_register) || frame.delivers_signal) return depth > 0;
    if (caller->sp() <= registers.sp()) return false;
    if (!follows_a_call(memory, modules, caller->pc()) && depth < 2) return false;
    registers = *caller;
    callee = std::move(frame);
  }
  return false;
}

// Assembly that uses the frame register for its own ends has pushed the caller's, among the last of
// `below`.
bool leads_to_the_end(const Memory& memory, const Modules& modules, Registers& caller,
                      std::span<const Address> below) {
  constexpr std::size_t most_pushed = 8;
  if (unwinds_to_the_end(memory, modules, caller)) return true;
  for (const Address word : below.last(std::min(below.size(), most_pushed))) {
    if (word - caller.sp() > scanned_words * sizeof word) continue;
    caller.set(arch::frame_register, word);
    if (unwinds_to_the_end(memory, modules, caller)) return true;
  }
  return false;
}

// For hand-written assembly, generated code and a jump to nowhere.
std::optional<Registers> caller_by_search(const Memory& memory, const Modules& modules,
                                          MachineFrame& frame) {
  const Registers& own = frame.registers;
  const bool ran_nothing = own.interrupted && !memory.try_read<char>(own.pc());
  std::vector<Address> words(scanned_words);
  words.resize(memory.read_some(own.sp(), words.data(), words.size() * 8) / 8);
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!follows_a_call(memory, modules, words[i])) continue;
    const Address slot = own.sp() + i * 8;
    Registers caller = i == 0 && ran_nothing ? own : Registers{};
    caller.interrupted = false;
    caller.set(arch::pc_register, words[i], slot);
    caller.set(arch::sp_register, slot + 8);
    // The code either pushed the frame register first, or left it alone.
    const bool was_pushed = i > 0 && own.values[arch::frame_register] == slot - 8;
    if (own.has(arch::frame_register))
      caller.set(arch::frame_register,
                 was_pushed ? words[i - 1] : own.values[arch::frame_register]);
    if (i != 0 || !ran_nothing) {
      if (!leads_to_the_end(memory, modules, caller, std::span(words).first(i))) continue;
      frame.caveat = "no unwind information: frames may be missing between this one and the next";
    }
    frame.cfa = slot + 8;
    return caller;
  }
  frame.caveat = "no unwind information: the native frames beyond this one can't be found";
  return std::nullopt;
}

}  // namespace

std::vector<MachineFrame> unwind(const Memory& memory, const Modules& modules, Registers registers,
                                 std::size_t limit) {
  std::vector<MachineFrame> frames;
  while (frames.size() < std::min(limit, most_frames)) {
    if (registers.interrupted) registers = without_continuation(memory, registers);
    MachineFrame& frame = frames.emplace_back(
        MachineFrame{.registers = registers, .module = modules.at(registers.code_address())});
    std::optional<Registers> caller = caller_by_rules(memory, frame);
    if (!caller && frame.module) {
      if (const auto own = arch::registers_outside_stub(memory, frame.module->end(), registers)) {
        frame.registers = registers = *own;
        caller = caller_by_rules(memory, frame);
      }
    }
    if (!caller && frames.size() > 1 && starts_the_program(frames[frames.size() - 2])) break;
    if (!caller) caller = caller_by_search(memory, modules, frame);
    if (!caller || !caller->has(arch::pc_register) || (caller->pc() == 0 && !frame.delivers_signal))
      break;
    if (caller->sp() <= registers.sp() && !frame.delivers_signal && frames.size() > 1) {
      frame.caveat = "the stack is corrupt beyond this frame";
      break;
    }
    registers = *caller;
  }
  return frames;
}

std::string_view symbol_of(const MachineFrame& frame) {
  if (!frame.module || frame.module->file() == nullptr) return {};
  const std::optional<Symbol> function =
      frame.module->file()->function_at(frame.module->in_file(frame.registers.code_address()));
  return function ? function->name : std::string_view();
}

}  // namespace sonde
