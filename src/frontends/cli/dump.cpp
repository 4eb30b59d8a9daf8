#include "frontends/cli/dump.h"

#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <set>

#include "base/descriptor.h"
#include "base/error.h"
#include "frontends/cli/choose_process.h"
#include "frontends/cli/dump_text.h"
#include "frontends/cli/merge_dumps.h"
#include "frontends/cli/screen.h"
#include "frontends/commands/dump_json.h"
#include "hangs/dump.h"
#include "target/lineage.h"

namespace sonde::cli {
namespace {

constexpr std::string_view help = R"(Usage: sonde dump [OPTION...] [PID | NAME]
       sonde dump [OPTION...] --core CORE
       sonde dump [--json] --merge [FILE...]

Shows every thread's Python, native and kernel frames, and says what the program is stuck on.
It needs no gdb, and runs no code in the program.

  --locals        Show the variables of Python frames
  --all           Show the frames of CPython, libc and binding libraries too
  --tree          Merge the stacks of the process and its descendants, and name ranks that differ
  --merge         Make one tree of what `--tree --json` has written on several hosts
  --json          Write one line of JSON for each process
  --core CORE     Read a core file
  --sysroot DIR   Look for the core's libraries below DIR
)";

struct DumpRequest {
  DumpOptions options;
  CoreRequest core;
  bool json = false;
  bool tree = false;
  bool merge = false;
  bool help = false;
  std::vector<std::string> process;
};

DumpRequest read_request(const std::vector<std::string>& words) {
  DumpRequest request;
  const std::map<std::string_view, bool*> switches = {
      {"--json", &request.json},   {"--locals", &request.options.locals},
      {"--tree", &request.tree},   {"--all", &request.options.names_hidden_frames},
      {"--merge", &request.merge}, {"--help", &request.help},
      {"-h", &request.help}};
  const std::map<std::string_view, std::string*> values = {{"--core", &request.core.path},
                                                           {"--sysroot", &request.core.sysroot}};
  const char* remedy = "See `sonde dump --help`.";
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::string name = word.substr(0, word.find('='));
    if (switches.contains(word)) {
      *switches.at(word) = true;
    } else if (values.contains(name)) {
      if (name == word && ++i == words.size())
        throw Error(ErrorCode::usage, word + " needs a value", remedy);
      *values.at(name) = name == word ? words[i] : word.substr(name.size() + 1);
    } else if (word.starts_with('-')) {
      throw Error(ErrorCode::usage, word + " is not an option of `sonde dump`", remedy);
    } else {
      request.process.push_back(word);
    }
  }
  if (!request.core.path.empty() && (request.tree || request.merge || !request.process.empty()))
    throw Error(ErrorCode::usage, "--core goes with neither a process, --tree nor --merge", remedy);
  return request;
}

// Under srun the ranks have no common parent that the user can read, so a name takes every match.
std::vector<Dump> dump_job(const DumpRequest& request) {
  std::vector<ProcessId> ids = choose_processes(request.process, !request.json);
  std::set<ProcessId> below;
  for (const ProcessId id : ids) {
    for (const Descendant& each : descendants_of({id})) below.insert(each.id);
  }
  std::erase_if(ids, [&](ProcessId id) { return below.contains(id); });
  const std::size_t roots = ids.size();
  for (const Descendant& each : descendants_of(ids)) ids.push_back(each.id);
  std::erase(ids, getpid());
  std::vector<Dump> dumps;
  for (const ProcessId id : ids) {
    try {
      dumps.push_back(dump_process(id, request.options));
    } catch (const Error& error) {
      if (dumps.empty() && id == ids[roots - 1]) throw;
      write_all(STDERR_FILENO, fmt::format("sonde: {}\n", error.what()));
    }
  }
  return dumps;
}

}  // namespace

int dump(const std::vector<std::string>& arguments) {
  const DumpRequest request = read_request(arguments);
  if (request.help) return write_all(STDOUT_FILENO, help) ? 0 : 1;
  const bool colour = Screen().has_colour();
  const auto show = [&](const Dump& dump) {
    write_all(STDOUT_FILENO, request.json ? commands::dump_json(dump, request.options)
                                          : dump_text(dump, request.options, colour));
  };
  if (request.merge) {
    write_all(STDOUT_FILENO, merge_dumps(request.process, request.json, colour));
    return 0;
  }
  if (!request.core.path.empty()) {
    show(dump_core(request.core, request.options));
    return 0;
  }
  if (!request.tree) {
    show(dump_process(choose_process(request.process, !request.json), request.options));
    return 0;
  }
  const std::vector<Dump> dumps = dump_job(request);
  write_all(STDOUT_FILENO, request.json ? commands::job_json(dumps, request.options)
                                        : job_text(dumps, request.options, colour));
  return 0;
}

}  // namespace sonde::cli
