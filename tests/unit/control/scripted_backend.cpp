#include "tests/unit/control/scripted_backend.h"

#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/error.h"

namespace sonde::test {

OverlayMemory::OverlayMemory(Changes& changes) : own_(getpid()), changes_(changes) {}

std::size_t OverlayMemory::read_some(Address address, void* buffer, std::size_t size) const {
  const std::size_t count = own_.read_some(address, buffer, size);
  for (auto each = changes_.lower_bound(address); each != changes_.lower_bound(address + count);
       ++each)
    static_cast<std::uint8_t*>(buffer)[each->first - address] = each->second;
  return count;
}

std::size_t OverlayMemory::write_some(Address address, const void* buffer, std::size_t size) {
  std::vector<std::uint8_t> original(size);
  own_.read_some(address, original.data(), size);
  for (std::size_t at = 0; at < size; ++at) {
    const std::uint8_t byte = static_cast<const std::uint8_t*>(buffer)[at];
    changes_[address + at] = byte;
    if (byte == original[at]) changes_.erase(address + at);
  }
  return size;
}

// The stack is all zeros, so the loop's frame is the only one.
void Machine::add_thread(ThreadId id) {
  Thread& thread = threads[id];
  const auto middle = reinterpret_cast<Address>(&thread.stack[thread.stack.size() / 2]);
  thread.registers.general.set(arch::frame_register, middle);
  thread.registers.general.set(arch::sp_register, middle);
  set_pc(id, lines.front() + 1);
}

void Machine::set_pc(ThreadId id, Address pc) {
  threads.at(id).registers.general.set(arch::pc_register, pc);
}

std::size_t Machine::line_of(ThreadId id) const {
  return std::ranges::upper_bound(lines, pc(id)) - lines.begin() - 1;
}

void Machine::run_instruction(ThreadId id) {
  const std::size_t line = line_of(id);
  if (pc(id) != lines[line]) return set_pc(id, lines[(line + 1) % lines.size()]);
  on_line(id, line);
  set_pc(id, pc(id) + 1);
}

bool ScriptedBackend::may_run(ThreadId thread) const {
  return is_running() && only_.value_or(thread) == thread;
}

void ScriptedBackend::report(const Halt& halt) {
  if (!is_running()) throw std::logic_error("a halted process has halted again");
  status_ = Status::halted;
  halt_ = halt;
}

void ScriptedBackend::end() {
  report({Halt::Kind::ended});
  status_ = Status::ended;
}

bool ScriptedBackend::hits_trap(ThreadId thread) {
  const Address pc = machine_.pc(thread);
  if (!machine_.changes.contains(pc)) return false;
  if (has_breakpoint(pc)) {
    moved_.insert(thread);
    report({Halt::Kind::breakpoint, thread});
  } else {
    machine_.set_pc(thread, pc + arch::pc_past_trap);
    report({Halt::Kind::trap, thread});
  }
  return true;
}

void ScriptedBackend::advance(ThreadId thread) {
  if (hits_trap(thread)) return;
  do {
    machine_.run_instruction(thread);
  } while (machine_.pc(thread) != machine_.lines[machine_.line_of(thread)]);
  hits_trap(thread);
}

std::vector<ThreadId> ScriptedBackend::threads() {
  std::vector<ThreadId> ids;
  for (const auto& [id, thread] : machine_.threads) ids.push_back(id);
  return ids;
}

const ThreadRegisters& ScriptedBackend::registers(ThreadId thread) {
  if (is_running()) throw std::logic_error("a running thread's registers were read");
  return machine_.threads.at(thread).registers;
}

std::unique_ptr<NativeFrame> ScriptedBackend::frame(FramePlace /*place*/, Memory& /*memory*/,
                                                    const Modules& /*modules*/) {
  throw Error(ErrorCode::evaluation, "a scripted process has no variables");
}

void ScriptedBackend::resume(std::optional<ThreadId> only) {
  if (status_ != Status::halted || halt_) throw std::logic_error("it was resumed out of turn");
  status_ = Status::running;
  only_ = only;
  if (std::exchange(has_late_interrupt_, false)) report({});
}

void ScriptedBackend::step_instruction(ThreadId thread) {
  resume(thread);
  if (!is_running()) return;
  machine_.run_instruction(thread);
  if (has_breakpoint(machine_.pc(thread))) moved_.insert(thread);
  report({Halt::Kind::stepped, thread});
}

void ScriptedBackend::interrupt() {
  if (!is_running()) return;
  if (const auto race = std::exchange(before_interrupt, nullptr)) race();
  has_late_interrupt_ = !is_running();
  if (is_running()) report({});
}

std::optional<Halt> ScriptedBackend::poll_halt() {
  return std::exchange(halt_, std::nullopt);
}

Halt ScriptedBackend::wait_for_halt() {
  if (!halt_) throw std::logic_error("Sonde would wait for ever");
  return *poll_halt();
}

void ScriptedBackend::detach() {
  while (!breakpoints_.empty()) remove_breakpoint(*breakpoints_.begin());
}

void ScriptedBackend::set_pc(ThreadId thread, Address pc) {
  machine_.set_pc(thread, pc);
  moved_.insert(thread);
}

void ScriptedBackend::add_breakpoint(Address address) {
  breakpoints_.insert(address);
  machine_.changes[address] = arch::trap_instruction;
}

void ScriptedBackend::remove_breakpoint(Address address) {
  if (has_breakpoint(address)) breakpoints_.erase(breakpoints_.find(address));
  if (!has_breakpoint(address)) machine_.changes.erase(address);
}

}  // namespace sonde::test
