#include "stack/python_frames.h"

#include <algorithm>

#include "base/text.h"

namespace sonde {
namespace {

Address size_of(const MachineFrame& frame) {
  return frame.cfa - frame.registers.sp();
}

// It is exported, so even a stripped interpreter names it.
bool is_evaluator(const MachineFrame& frame) {
  return starts_with_one_of(symbol_of(frame), {"_PyEval_EvalFrameDefault", "PyEval_EvalFrameEx"});
}

// The compiler moves a function's rare paths elsewhere, where they have no name but the same frame.
std::vector<const MachineFrame*> evaluators_in(std::span<const MachineFrame> machine) {
  const MachineFrame* model = nullptr;
  for (const MachineFrame& frame : machine) {
    // From 3.6 the older name is a small wrapper around the newer.
    if (is_evaluator(frame) && (model == nullptr || size_of(frame) > size_of(*model)))
      model = &frame;
  }
  std::vector<const MachineFrame*> evaluators;
  for (const MachineFrame& frame : machine) {
    if (model != nullptr && frame.module == model->module && size_of(frame) == size_of(*model)) {
      evaluators.push_back(&frame);
    }
  }
  return evaluators;
}

bool holds(const Memory& memory, const MachineFrame& frame, Address pointer) {
  constexpr Address largest_frame = 16384;
  for (const std::size_t kept : arch::callee_saved_registers) {
    if (frame.registers.has(kept) && frame.registers.values.at(kept) == pointer) return true;
  }
  std::vector<Address> words(std::min(size_of(frame), largest_frame) / sizeof(Address));
  memory.read_some(frame.registers.sp(), words.data(), words.size() * sizeof(Address));
  return std::ranges::find(words, pointer) != words.end();
}

// Before 3.10 the interpreter leaves no record on the C stack. But each Python frame has a call of
// the evaluator to itself, and that call must keep a pointer to it.
void place_by_pointers(cpython::PythonStack& stack, const Memory& memory,
                       std::span<const MachineFrame> machine) {
  const std::vector<const MachineFrame*> evaluators = evaluators_in(machine);
  auto next = evaluators.begin();
  for (cpython::PythonFrame& frame : stack.frames) {
    const auto found = std::find_if(next, evaluators.end(), [&](const MachineFrame* each) {
      return holds(memory, *each, frame.address);
    });
    if (found == evaluators.end()) continue;
    frame.stack_address = (*found)->registers.sp();
    next = found + 1;
  }
}

// For a few instructions of a call or a yield, the innermost frame has no link to its caller, or a
// stale one. The caller is then in a register, and has the longest list of any there.
cpython::PythonStack stack_even_unlinked(const cpython::Interpreter& python,
                                         cpython::PythonThread thread, const Registers& registers) {
  cpython::PythonStack best = python.stack(thread);
  if (!best.may_lack_link) return best;
  for (std::size_t which = 0; which < arch::register_count; ++which) {
    if (!registers.has(which) || registers.values.at(which) == 0) continue;
    thread.caller = registers.values.at(which);
    cpython::PythonStack tried = python.stack(thread);
    if (!tried.broken && !tried.frames.empty() &&
        (best.broken || tried.frames.size() > best.frames.size())) {
      best = std::move(tried);
    }
  }
  return best;
}

// An interpreter call lists its record a few instructions before it fills it in. The frames are
// then found from the record of the call outside, which lies at the same place in its own native
// frame.
cpython::PythonStack stack_even_at_entry(const cpython::Interpreter& python,
                                         cpython::PythonThread thread,
                                         std::span<const MachineFrame> machine) {
  constexpr Address longest_entry = 512;
  if (machine.empty()) return python.stack(thread);
  cpython::PythonStack stack = stack_even_unlinked(python, thread, machine.front().registers);
  if (thread.call_record < machine.front().registers.sp() ||
      thread.call_record >= machine.front().cfa || !is_evaluator(machine.front())) {
    return stack;
  }
  Module& module = *machine.front().module;
  const Address pc = module.in_file(machine.front().registers.pc());
  if (pc - module.file()->function_at(pc).value_or(Symbol{}).address > longest_entry) return stack;
  const std::vector<const MachineFrame*> evaluators = evaluators_in(machine);
  if (evaluators.size() < 2 || evaluators.front() != &machine.front()) return stack;
  thread.call_record += evaluators[1]->cfa - evaluators[0]->cfa;
  cpython::PythonStack outer = python.stack(thread);
  const bool is_whole =
      !stack.broken && stack.frames.size() >= outer.frames.size() &&
      std::equal(outer.frames.rbegin(), outer.frames.rend(), stack.frames.rbegin(),
                 [](const auto& a, const auto& b) { return a.address == b.address; });
  return is_whole || outer.broken ? stack : outer;
}

}  // namespace

cpython::PythonStack python_frames_of(const cpython::Interpreter& python,
                                      std::span<const cpython::PythonThread> threads,
                                      const Memory& memory, Address pthread,
                                      std::span<const MachineFrame> machine) {
  std::vector<cpython::PythonStack> stacks;
  for (const cpython::PythonThread& thread : threads) {
    if (thread.pthread != pthread) continue;
    cpython::PythonStack stack = stack_even_at_entry(python, thread, machine);
    if (stack.frames.empty()) continue;
    const bool unplaced =
        std::ranges::all_of(stack.frames, [](const auto& each) { return each.stack_address == 0; });
    if (unplaced) place_by_pointers(stack, memory, machine);
    stacks.push_back(std::move(stack));
  }
  std::ranges::sort(stacks, {}, [](const auto& each) { return each.frames.front().stack_address; });
  cpython::PythonStack all;
  for (cpython::PythonStack& stack : stacks) {
    const bool is_running = all.frames.empty();
    for (cpython::PythonFrame& frame : stack.frames) {
      // The agent can reach only the frames of the interpreter that is running.
      if (!is_running) frame.depth = -1;
      all.frames.push_back(std::move(frame));
    }
    all.broken = all.broken || stack.broken;
  }
  return all;
}

}  // namespace sonde
