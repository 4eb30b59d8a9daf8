#include "frontends/cli/choose_process.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"
#include "target/procfs.h"
#include "target/python_processes.h"

namespace sonde::cli {
namespace {

constexpr std::size_t widest_command = 100;

// Among `processes`; 0 if there is none.
ProcessId nearest_ancestor(ProcessId id, const std::vector<ProcessId>& processes) {
  id = procfs::parent(id);
  while (id != 0 && std::ranges::count(processes, id) == 0) id = procfs::parent(id);
  return id;
}

// Each process, and then those below it.
std::vector<ProcessId> in_tree_order(const std::vector<ProcessId>& processes) {
  std::map<ProcessId, std::vector<ProcessId>> below;
  for (const ProcessId id : processes) below[nearest_ancestor(id, processes)].push_back(id);
  std::vector<ProcessId> ordered = below[0];
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    const std::vector<ProcessId>& children = below[ordered[i]];
    ordered.insert(ordered.begin() + static_cast<std::ptrdiff_t>(i) + 1, children.begin(),
                   children.end());
  }
  return ordered;
}

std::vector<ProcessId> candidates(const std::string& name) {
  // The shell that runs Sonde may have the name on its own command line.
  std::set<ProcessId> own;
  for (ProcessId each = getpid(); each != 0; each = procfs::parent(each)) own.insert(each);
  std::vector<ProcessId> pythons;
  std::vector<ProcessId> others;
  for (const ProcessId id : procfs::every_process()) {
    if (own.contains(id)) continue;
    const std::string command = procfs::command_line(id);
    if (command.empty() || !contains(command, name)) continue;
    (runs_python(id) ? pythons : others).push_back(id);
  }
  return in_tree_order(pythons.empty() && !name.empty() ? others : pythons);
}

// None unless `words` is one name.
std::vector<ProcessId> named_by(const std::vector<std::string>& words) {
  const bool is_name = words.size() == 1 && !words.front().empty() && !parse_integer(words.front());
  return is_name ? candidates(words.front()) : std::vector<ProcessId>();
}

std::string list_of(const std::vector<ProcessId>& processes) {
  std::string text;
  for (std::size_t i = 0; i < processes.size(); ++i) {
    std::string command = procfs::command_line(processes[i]).substr(0, widest_command);
    std::ranges::replace(command, '\n', ' ');
    std::string branch;
    for (ProcessId above = processes[i]; (above = nearest_ancestor(above, processes)) != 0;)
      branch.insert(0, branch.empty() ? "\\_ " : "   ");
    text +=
        fmt::format("\n{:>3}  process {:<8} {}{}", i + 1, processes[i], branch, printable(command));
  }
  return text;
}

ProcessId ask(const std::vector<ProcessId>& processes) {
  write_all(STDERR_FILENO, list_of(processes).substr(1) + "\nWhich one? ");
  std::string line;
  for (char each = 0; read(STDIN_FILENO, &each, 1) == 1 && each != '\n';) line += each;
  const std::int64_t answer = parse_integer(trim(line)).value_or(0);
  if (answer >= 1 && answer <= std::ssize(processes)) return processes[answer - 1];
  if (std::ranges::count(processes, answer) > 0) return static_cast<ProcessId>(answer);
  throw Error(ErrorCode::usage, "no process was chosen", "Answer with a number from the list.");
}

}  // namespace

ProcessId choose_process(const std::vector<std::string>& words, bool may_ask) {
  if (words.size() > 1) {
    throw Error(ErrorCode::usage, fmt::format("{} follows the process", words[1]),
                "Name one process, after the options.");
  }
  const std::string name = words.empty() ? "" : words.front();
  if (const auto id = parse_integer(name); id && *id > 0 && *id <= INT_MAX)
    return static_cast<ProcessId>(*id);
  if (parse_integer(name))
    throw Error(ErrorCode::usage, "there is no process " + name, "Give the id of a process.");
  const std::vector<ProcessId> found = candidates(name);
  if (found.empty()) {
    throw Error(ErrorCode::usage,
                name.empty() ? "no Python process is running"
                             : fmt::format("no process has {} in its command line", name),
                "Give the id of a process.");
  }
  if (found.size() == 1 && !name.empty()) return found.front();
  if (may_ask && isatty(STDIN_FILENO) == 1) return ask(found);
  throw Error(ErrorCode::usage, name.empty() ? "no process was named" : "several processes match",
              "Give the id of one of these:" + list_of(found));
}

std::vector<ProcessId> choose_processes(const std::vector<std::string>& words, bool may_ask) {
  std::vector<ProcessId> found = named_by(words);
  return found.empty() ? std::vector{choose_process(words, may_ask)} : found;
}

ProcessId choose_root_process(const std::vector<std::string>& words, bool may_ask) {
  const std::vector<ProcessId> found = named_by(words);
  const auto is_root = [&](ProcessId id) { return nearest_ancestor(id, found) == 0; };
  return std::ranges::count_if(found, is_root) == 1 ? found.front()
                                                    : choose_process(words, may_ask);
}

}  // namespace sonde::cli
