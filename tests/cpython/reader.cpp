// Shows the tests what src/cpython reads from a live process, as JSON.
//   cpython_reader PID look [PATH...]   every thread, with the locals of its frames
//   cpython_reader PID corrupt ROUNDS   the same reads, through memory that lies
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <random>

#include "base/error.h"
#include "cpython/interpreter.h"
#include "target/modules.h"

namespace {

using namespace sonde;
using namespace sonde::cpython;
using nlohmann::json;

class LyingMemory final : public Memory {
 public:
  explicit LyingMemory(const Memory& truth) : truth_(truth) {}

  void start_lying(unsigned seed) { seed_ = seed; }

  // A given word always tells the same lie in one round, as corrupt memory would.
  std::size_t read_some(Address address, void* buffer, std::size_t size) const override {
    const std::size_t count = truth_.read_some(address, buffer, size);
    auto* words = static_cast<std::uint64_t*>(buffer);
    for (std::size_t i = 0; seed_ != 0 && i < count / 8; ++i) {
      std::minstd_rand random((address / 8 + i) * 2654435761U + seed_ * 40503U);
      random.discard(2);
      if (random() % 150 != 0) continue;
      const std::array<std::uint64_t, 6> lies{0,
                                              ~0ULL,
                                              1ULL << 40,
                                              address,
                                              words[i > 0 ? i - 1 : 0],
                                              words[i] ^ (1U << random() % 31)};
      words[i] = lies[random() % lies.size()];
    }
    return count;
  }
  std::size_t write_some(Address, const void*, std::size_t) override { return 0; }

 private:
  const Memory& truth_;
  unsigned seed_ = 0;
};

json to_json(const PythonValue& value) {
  return {{"text", value.text},
          {"type", value.type},
          {"exact", value.exact},
          {"count", value.child_count}};
}

json to_json(const Interpreter& python, const std::vector<PythonVariable>& variables, int depth) {
  json result = json::array();
  for (const PythonVariable& variable : variables) {
    json entry = to_json(variable.value);
    entry["name"] = variable.name;
    if (depth > 0) {
      const Address object = variable.value.object;
      entry["children"] = to_json(python, python.children(object, 0, 5), depth - 1);
      entry["page"] = to_json(python, python.children(object, 2, 2), depth - 1);
    }
    result.push_back(entry);
  }
  return result;
}

json look(const Interpreter& python, const std::vector<std::string>& paths) {
  json threads = json::array();
  for (const PythonThread& thread : python.threads()) {
    const PythonStack stack = python.stack(thread);
    json frames = json::array();
    for (const PythonFrame& frame : stack.frames) {
      json found = json::object();
      for (const std::string& path : paths) {
        if (const auto value = python.look_up(frame, path)) found[path] = value->text;
      }
      frames.push_back({{"function", frame.function},
                        {"file", frame.file},
                        {"line", frame.line},
                        {"depth", frame.depth},
                        {"stack_address", frame.stack_address},
                        {"locals", to_json(python, python.locals(frame), frame.depth > 0 ? 1 : 0)},
                        {"found", found}});
    }
    threads.push_back({{"pthread", thread.pthread},
                       {"holds_gil", thread.holds_gil},
                       {"broken", stack.broken},
                       {"frames", frames}});
  }
  return {{"version", python.version()}, {"threads", threads}};
}

std::unique_ptr<Interpreter> open_interpreter(const Memory& memory, Modules& modules) {
  modules.refresh();
  for (const ModulePtr& module : modules.all()) {
    if (!module->exported("PyInterpreterState_Head")) continue;
    return Interpreter::open(
        memory, [&](std::string_view name) { return module->exported(name); }, module->path());
  }
  throw Error(ErrorCode::usage, "no Python in that process");
}

json run(const std::vector<std::string>& arguments) {
  const ProcessId process = std::stoi(arguments.at(0));
  const ProcessMemory truth(process);
  LyingMemory memory(truth);
  Modules modules(process, truth);
  const std::unique_ptr<Interpreter> python = open_interpreter(memory, modules);
  if (arguments.at(1) == "look") return look(*python, {arguments.begin() + 2, arguments.end()});

  std::size_t unreadable = 0;
  std::size_t longest = 0;
  for (int round = 1; round <= std::stoi(arguments.at(2)); ++round) {
    memory.start_lying(round);
    for (const PythonThread& thread : python->threads()) {
      for (const PythonFrame& frame : python->stack(thread).frames) {
        for (const PythonVariable& variable : python->locals(frame)) {
          unreadable += variable.value.text.find("<unreadable") != std::string::npos ? 1 : 0;
          longest = std::max(longest, variable.value.text.size());
          std::ignore = python->children(variable.value.object, 0, 3);
          std::ignore = python->look_up(frame, variable.name + "[0].x");
        }
      }
    }
  }
  return {{"unreadable", unreadable}, {"longest", longest}};
}

}  // namespace

int main(int count, char** arguments) try {
  const json result = run({arguments + 1, arguments + count});
  fmt::print("{}\n", result.dump(-1, ' ', true, json::error_handler_t::replace));
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
