#include "cli/dump.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/descriptor.h"
#include "base/error.h"
#include "cli/choose_process.h"
#include "cli/crowd_json.h"
#include "cli/merge_dumps.h"
#include "cli/screen.h"
#include "commands/text/crowds.h"
#include "commands/text/places.h"
#include "join/tcp.h"
#include "session/dump/dump.h"
#include "session/dump/family.h"
#include "target/lineage.h"

namespace sonde::cli {
namespace {

using commands::Page;
using commands::Style;
using Json = nlohmann::ordered_json;

constexpr std::string_view help = R"(Usage: sonde dump [OPTION...] [PID | NAME]
       sonde dump [OPTION...] --core CORE
       sonde dump [--json] --merge [FILE...]

Shows every thread's Python, native and kernel frames, and says what the program is stuck on.
It needs no gdb, and runs no code in the program.

  --locals        Show the variables of Python frames
  --all           Show the frames of CPython, libc and binding libraries too
  --tree          Merge the stacks of the process and its descendants, and name the odd ranks out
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

Json frames_json(const DumpedThread& thread, const DumpOptions& options) {
  Json frames = Json::array();
  for (std::size_t i = 0; i < thread.frames.size(); ++i) {
    const Frame& frame = thread.frames[i];
    if (frame.hidden() && !options.names_hidden_frames) continue;
    Json json = {{"kind", commands::name_of(frame.kind)},
                 {"function", frame.function},
                 {"file", frame.file},
                 {"line", frame.line}};
    if (!frame.library.empty()) json["library"] = frame.library;
    if (frame.hidden()) json["glue"] = frame.glue;
    if (!frame.caveat.empty()) json["caveat"] = frame.caveat;
    for (const auto& [name, value] : thread.locals[i])
      json["locals"].push_back({{"name", name}, {"value", value.text}, {"type", value.type}});
    frames.push_back(std::move(json));
  }
  return frames;
}

std::string to_json(const Dump& dump, const DumpOptions& options,
                    const Json& more = Json::object()) {
  constexpr std::array gil_names = {"none", "holds", "waits"};
  Json json = {{"version", 1},
               {"pid", dump.process},
               {"command", dump.command},
               {"python", dump.python},
               {"threads", Json::array()},
               {"diagnosis", Json::array()},
               {"warnings", dump.warnings},
               {"paused_us", dump.paused.count()}};
  for (const DumpedThread& thread : dump.threads) {
    json["threads"].push_back({{"id", thread.id},
                               {"name", thread.name},
                               {"gil", gil_names.at(static_cast<std::size_t>(thread.gil))},
                               {"activity", thread.activity},
                               {"frames", frames_json(thread, options)}});
  }
  for (const Diagnosis& each : dump.diagnoses)
    json["diagnosis"].push_back({{"kind", each.kind}, {"message", each.message}});
  json.update(more);
  return json.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string stack_text(const DumpedThread& thread, const DumpOptions& options, bool colour) {
  Page page(colour);
  commands::Stack stack;
  int shown = 0;
  int hidden = 0;
  for (std::size_t i = 0; i < thread.frames.size(); ++i) {
    const Frame& frame = thread.frames[i];
    stack.push_back(
        {frame, frame.hidden() ? fmt::format("h{}", ++hidden) : std::to_string(shown++)});
    if (thread.locals[i].empty() || frame.hidden()) continue;
    commands::write_stack(page, std::exchange(stack, {}), options.names_hidden_frames);
    for (const auto& [name, value] : thread.locals[i])
      page.line({{"        " + name, Style::name}, {" = " + value.text}});
  }
  commands::write_stack(page, stack, options.names_hidden_frames);
  return page.text();
}

std::string to_text(const Dump& dump, const DumpOptions& options, bool colour) {
  const auto line = [&](const commands::Spans& spans) {
    Page page(colour);
    page.line(spans);
    return page.text();
  };
  struct Group {
    std::string state;
    std::string stack;
    std::vector<ThreadId> threads;
    std::string name;
  };
  std::vector<Group> groups;
  for (const DumpedThread& thread : dump.threads) {
    Group own{(thread.gil == GilState::holds ? "holds the GIL, " : "") + thread.activity,
              stack_text(thread, options, colour),
              {},
              thread.name};
    auto same = std::ranges::find_if(groups, [&](const Group& each) {
      return each.state == own.state && each.stack == own.stack;
    });
    if (same == groups.end()) same = groups.insert(same, std::move(own));
    same->threads.push_back(thread.id);
    if (same->name != thread.name) same->name.clear();
  }
  std::string text =
      line({{fmt::format("Process {}", dump.process), Style::strong},
            {": " + dump.command},
            {dump.python.empty() ? "" : "  (Python " + dump.python + ")", Style::faint}});
  for (const std::string& warning : dump.warnings) text += line({{warning, Style::warning}});
  for (const Group& group : groups) {
    const std::size_t count = group.threads.size();
    const std::string who = count == 1 ? "Thread" : fmt::format("{} threads:", count);
    text += "\n" + line({{fmt::format("{} {}", who, fmt::join(group.threads, ", ")), Style::strong},
                         {group.name.empty() ? "" : " (" + group.name + ")"},
                         {": " + group.state}});
    text += group.stack;
  }
  for (const Diagnosis& each : dump.diagnoses) {
    std::string message = each.message;
    for (std::size_t at = 0; (at = message.find("; ", at)) != std::string::npos; at += 2)
      message.replace(at, 2, ";\n  ");
    text += "\n" + line({{message, Style::error}});
  }
  return text;
}

// The first line speaks for the whole job too.
std::string job_json(std::vector<Dump> dumps, const DumpOptions& options) {
  const std::vector<ProcessStacks> stacks = stacks_of(dumps);
  const StackTree tree = merge_stacks(stacks);
  if (tree.kind == "mismatch" || tree.kind == "straggler")
    dumps.front().diagnoses.push_back({tree.kind, tree.summary});
  std::string text;
  for (std::size_t i = 0; i < dumps.size(); ++i) {
    const ProcessInfo& process = stacks[i].process;
    Json more = {{"host", join::host_name()}, {"parent", process.parent}};
    if (process.rank) more[process.is_rank ? "rank" : "in_rank"] = *process.rank;
    if (i == 0) more["tree"] = tree_json(tree);
    text += to_json(dumps[i], options, more);
  }
  return text;
}

std::string job_text(const std::vector<Dump>& dumps, const DumpOptions& options, bool colour) {
  const std::vector<ProcessStacks> stacks = stacks_of(dumps);
  std::string text;
  Page page(colour);
  for (std::size_t i = 0; i < dumps.size(); ++i) {
    // The tree has no room for what these options add.
    if (options.locals || options.names_hidden_frames)
      text += to_text(dumps[i], options, colour) + "\n";
    page.line({{fmt::format("Process {}", dumps[i].process), Style::strong},
               {stacks[i].process.is_rank ? ", " + name_of(stacks[i].process) : "", Style::name},
               {": " + dumps[i].command}});
    for (const std::string& warning : dumps[i].warnings)
      page.line({{"  " + warning, Style::warning}});
    for (const Diagnosis& each : dumps[i].diagnoses)
      page.line({{"  " + each.message, Style::error}});
  }
  page.line({{""}});
  commands::write_tree(page, merge_stacks(stacks));
  return text + page.text();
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
    write_all(STDOUT_FILENO, request.json ? to_json(dump, request.options)
                                          : to_text(dump, request.options, colour));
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
  write_all(STDOUT_FILENO, request.json ? job_json(dumps, request.options)
                                        : job_text(dumps, request.options, colour));
  return 0;
}

}  // namespace sonde::cli
