#include "tests/unit/control/scripted_program.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "breakpoints/native_locations.h"
#include "runtime/agent/wire.h"
#include "tests/unit/control/simulated_code.h"

namespace sonde::test {
namespace {

// Above any id that Linux gives out.
constexpr ThreadId unreal_thread = 5'000'000;

Location loop_line(std::size_t index) {
  return {.file = "simulated_code.cpp", .line = first_loop_line + static_cast<int>(index)};
}

Address marker() {
  return reinterpret_cast<Address>(&simulated_marker);
}

}  // namespace

ScriptedProgram::ScriptedProgram() : threads{getpid(), unreal_thread, unreal_thread + 1} {
  session.connector = this;
  session.table.on_change = [](BreakpointId) {};
  process = std::make_shared<Process>(session, make_inferior(machine.changes));
  // Keeping the modules keeps their files, which take most of a test's time to read.
  static const std::vector<ModulePtr> modules = process->inferior().modules().all();
  static const ModulePtr code = process->inferior().modules().at(marker());
  static const std::vector<Address> lines = [&] {
    std::vector<Address> addresses;
    for (std::size_t line = 0; line < loop_lines; ++line)
      addresses.push_back(
          find_in_module(loop_line(line), *code, session.user_code).places.at(0).site.address);
    return addresses;
  }();
  machine.lines = lines;
  for (const ThreadId thread : threads) machine.add_thread(thread);
  process->inferior().agent = agent::Landmarks{.marker_trap = marker()};
  native_breakpoint = session.table.add({loop_line(breakpoint_line)});
  python_breakpoint = session.table.add({{.file = "main.py", .line = 1}});
  pause();
  stops.clear();
  for (const ModulePtr& module : modules) module->file();
}

std::unique_ptr<Inferior> ScriptedProgram::make_inferior(OverlayMemory::Changes& changes) {
  auto memory = std::make_unique<OverlayMemory>(changes);
  Modules modules(getpid(), *memory);
  return std::make_unique<Inferior>(getpid(), session.user_code, std::move(memory),
                                    std::move(modules), "/");
}

void ScriptedProgram::attach(ProgramImage& image) {
  image.inferior.backend = std::make_unique<ScriptedBackend>(machine);
  // gdb steps over a breakpoint that is planted under a thread.
  for (const ThreadId thread : threads) image.inferior.backend->set_pc(thread, machine.pc(thread));
}

ScriptedBackend* ScriptedProgram::backend() {
  return dynamic_cast<ScriptedBackend*>(process->inferior().backend.get());
}

bool ScriptedProgram::is_free(ThreadId thread) {
  return backend() != nullptr && backend()->may_run(thread) && !is_in_agent(thread);
}

std::vector<Address> ScriptedProgram::traps() {
  std::vector<Address> addresses;
  for (const auto& [address, byte] : machine.changes) {
    if (backend() == nullptr || !backend()->has_breakpoint(address)) addresses.push_back(address);
  }
  return addresses;
}

void ScriptedProgram::settle() {
  do {
    process->handle_events();
    bool is_quiet = false;
    loop.post([&] { is_quiet = true; });
    loop.run_until([&] { return is_quiet; });
  } while (process->has_untold_stop() || (process->state() == ProcessState::running &&
                                          backend() != nullptr && !backend()->is_running()));
}

void ScriptedProgram::send(agent::Request request) {
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  visits_[request.thread] = {request.event, Descriptor(ends[0])};
  process->post({getpid(), std::move(request), Descriptor(ends[1])});
}

void ScriptedProgram::advance_in_agent(ThreadId thread) {
  Visit& visit = visits_.at(thread);
  if (!visit.connection) {
    machine.set_pc(thread, visit.return_pc);
    visits_.erase(thread);
    return;
  }
  std::string bytes(4096, '\0');
  const ssize_t size = recv(visit.connection.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size < 0) return;
  bytes.resize(size);
  if (visit.event == agent::Event::replacing_image)
    return send({.event = agent::Event::exec_failed, .thread = thread});
  if (!agent::decode<agent::Reply>(bytes).value().stop) {
    visits_.erase(thread);
  } else if (backend() != nullptr) {
    visit.connection.close();
    visit.return_pc = machine.pc(thread);
    machine.set_pc(thread, marker() + arch::pc_past_trap);
    backend()->report({Halt::Kind::trap, thread});
  } else {
    errors.emplace_back("a thread ran into the marker with no back end to see it");
    visits_.erase(thread);
  }
}

void ScriptedProgram::advance(ThreadId thread) {
  if (is_free(thread)) {
    backend()->advance(thread);
  } else if (is_in_agent(thread) && (backend() == nullptr || backend()->may_run(thread))) {
    advance_in_agent(thread);
  }
  settle();
}

void ScriptedProgram::hit_python_breakpoint(ThreadId thread, bool may_wait) {
  send({.event = agent::Event::reached,
        .thread = thread,
        .may_wait = may_wait,
        .hits = {{python_breakpoint}}});
  settle();
}

void ScriptedProgram::start_failing_exec(ThreadId thread) {
  send({.event = agent::Event::replacing_image, .thread = thread});
  settle();
}

void ScriptedProgram::raise_fault(ThreadId thread) {
  backend()->report({Halt::Kind::signal, thread, SIGSEGV});
  settle();
}

// gdb takes its own breakpoints out of a child.
std::vector<Address> ScriptedProgram::fork() {
  OverlayMemory::Changes changes;
  for (const Address address : traps()) changes[address] = machine.changes.at(address);
  const auto child = std::make_shared<Process>(session, make_inferior(changes));
  child->image().clean_after_fork(&process->image());
  std::vector<Address> left;
  for (const auto& [address, byte] : changes) left.push_back(address);
  return left;
}

void ScriptedProgram::step(ThreadId thread, StepKind kind) {
  process->step({{{getpid(), thread}}, kind});
  settle();
}

void ScriptedProgram::resume() {
  process->resume();
  settle();
}

void ScriptedProgram::pause() {
  process->pause();
  settle();
}

}  // namespace sonde::test
