#include "hangs/progress.h"

#include <algorithm>
#include <map>
#include <thread>

#include "base/text.h"
#include "target/freeze.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_frames = 64;
constexpr std::size_t most_members = 32;
constexpr std::size_t stack_bytes = 512;
constexpr int most_samples = 60;
// One repeat could be chance: a loop's counter need not be in sight at every instruction.
constexpr int repeats_needed = 3;
constexpr auto work_between_samples = 300us;
constexpr int longest_wait_in_naps = 200;

void add_variables(std::string& text, const cpython::Interpreter& python,
                   const std::vector<cpython::PythonVariable>& variables) {
  for (const auto& [name, value] : variables) {
    text += value.text + std::to_string(value.child_count);
    if (value.child_count == 0 || value.type == "module" || value.type == "type") continue;
    for (const auto& member : python.children(value.object, 0, most_members))
      text += member.value.text;
  }
}

}  // namespace

std::size_t python_digest(Inferior& inferior, Address pthread) {
  const cpython::Interpreter* python = inferior.python();
  if (python == nullptr) return 0;
  std::string text;
  for (const cpython::PythonThread& thread : python->threads()) {
    if (pthread != 0 && thread.pthread != pthread) continue;
    std::vector<cpython::PythonFrame> frames = python->stack(thread).frames;
    frames.resize(std::min(frames.size(), most_frames));
    bool in_users_code = false;
    for (const cpython::PythonFrame& frame : frames) {
      // A loop's own line changes as it goes round, and so does the inside of what it calls.
      const bool is_users = inferior.user_code.is_users_python(frame.file);
      if (!is_users && !in_users_code && contains(frame.file, "threading.py")) continue;
      text += frame.function + (in_users_code ? std::to_string(frame.line) : "");
      add_variables(text, *python, python->locals(frame));
      if (is_users && !in_users_code) add_variables(text, *python, python->globals(frame));
      in_users_code = in_users_code || is_users;
    }
  }
  return std::hash<std::string>()(text);
}

std::size_t native_digest(const Memory& memory, const Registers& registers) {
  std::string bytes(arch::red_zone + stack_bytes, '\0');
  memory.read_some(registers.sp() - arch::red_zone, bytes.data(), bytes.size());
  bytes.append(reinterpret_cast<const char*>(registers.values.data()), sizeof registers.values);
  return std::hash<std::string>()(bytes);
}

std::optional<std::size_t> sample_untraced(ProcessId process, ThreadId thread) {
  const Freeze freeze(process, thread);
  if (freeze.threads().empty()) return std::nullopt;
  return native_digest(ProcessMemory(process), freeze.threads().at(thread).general);
}

bool is_spinning(Inferior& inferior, ThreadId thread, const Sampler& sample) {
  const std::size_t python = python_digest(inferior);
  std::map<std::size_t, int> seen;
  int repeats = 0;
  for (int round = 0; round < most_samples && repeats < repeats_needed; ++round) {
    const auto before = procfs::cpu_time(inferior.id, thread);
    for (int nap = 0; procfs::cpu_time(inferior.id, thread) < before + work_between_samples;
         ++nap) {
      if (nap == longest_wait_in_naps) return false;
      std::this_thread::sleep_for(work_between_samples);
    }
    if (round < 2 && python_digest(inferior) != python) return false;
    const std::optional<std::size_t> state = sample(thread);
    if (!state) return false;
    repeats += seen[*state]++ > 0 ? 1 : 0;
  }
  return repeats == repeats_needed && python_digest(inferior) == python;
}

}  // namespace sonde
