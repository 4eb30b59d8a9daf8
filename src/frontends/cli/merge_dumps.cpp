#include "frontends/cli/merge_dumps.h"

#include <fmt/format.h>
#include <unistd.h>

#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "frontends/commands/process_set_json.h"
#include "frontends/commands/text/groups.h"

namespace sonde::cli {
namespace {

constexpr const char* how_to_dump = "Give it the output of `sonde dump --tree --json`.";

struct HostsDump {
  ProcessStacks stacks;
  std::vector<std::string> diagnoses;
};

Frame frame_from(const nlohmann::json& json) {
  const std::string kind = json.at("kind");
  return {.kind = kind == "python"   ? FrameKind::python
                  : kind == "device" ? FrameKind::device
                                     : FrameKind::native,
          .function = json.at("function"),
          .file = json.at("file"),
          .line = json.at("line"),
          .library = json.value("library", ""),
          .glue = json.value("glue", "")};
}

HostsDump dump_from(const nlohmann::json& json) {
  HostsDump dump;
  ProcessInfo& process = dump.stacks.process;
  process.id_on_host = json.at("pid");
  process.host = json.value("host", "an unnamed host");
  process.is_rank = json.contains("rank");
  if (process.is_rank || json.contains("in_rank"))
    process.rank = json.at(process.is_rank ? "rank" : "in_rank").get<int>();
  for (const nlohmann::json& thread : json.at("threads")) {
    std::vector<Frame>& frames = dump.stacks.threads.emplace_back();
    for (const nlohmann::json& frame : thread.at("frames")) frames.push_back(frame_from(frame));
  }
  for (const nlohmann::json& each : json.at("diagnosis")) {
    // One host's view of the ranks gives way to that of the whole job.
    if (each.at("kind") != "mismatch" && each.at("kind") != "straggler")
      dump.diagnoses.push_back(each.at("message"));
  }
  return dump;
}

// A process that two tasks of one host have both dumped counts once.
using HostsDumps = std::map<std::pair<std::string, ProcessId>, HostsDump>;

void read_dumps(const std::string& file, HostsDumps& dumps) {
  const std::optional<std::string> text = read_file(file);
  if (!text)
    throw Error(ErrorCode::usage, system_error("cannot read " + file).cause(), how_to_dump);
  int number = 0;
  for (const std::string_view line : split(*text, '\n')) {
    ++number;
    // Launchers put labels in front of lines, and add lines of their own.
    const std::size_t start = line.find("{\"version\":");
    if (start == std::string_view::npos) continue;
    try {
      const auto json = nlohmann::json::parse(line.substr(start));
      if (json.at("version") != 1) {
        throw Error(ErrorCode::usage, fmt::format("{}:{} is from a newer Sonde", file, number),
                    "Merge it with that one.");
      }
      HostsDump dump = dump_from(json);
      const auto key = std::pair(dump.stacks.process.host, dump.stacks.process.id_on_host);
      dumps[key] = std::move(dump);
    } catch (const nlohmann::json::exception&) {
      throw Error(ErrorCode::usage, fmt::format("{}:{} is not a whole dump", file, number),
                  "If the hosts' lines have run together, let each write a file of its own.");
    }
  }
}

}  // namespace

std::string merge_dumps(const std::vector<std::string>& files, bool json, bool colour) {
  if (files.empty() && isatty(STDIN_FILENO) == 1)
    throw Error(ErrorCode::usage, "--merge needs files, or a pipe", how_to_dump);
  HostsDumps dumps;
  if (files.empty()) read_dumps("/dev/stdin", dumps);
  for (const std::string& file : files) read_dumps(file, dumps);
  if (dumps.empty()) throw Error(ErrorCode::usage, "there is no dump to merge", how_to_dump);

  commands::Page page(colour);
  std::vector<ProcessStacks> stacks;
  std::vector<int> ranks;
  for (auto& [key, dump] : dumps) {
    ProcessInfo& process = dump.stacks.process;
    process.id = static_cast<ProcessId>(stacks.size() + 1);  // two hosts can have the same
    if (process.is_rank) ranks.push_back(process.rank.value_or(0));
    for (const std::string& message : dump.diagnoses)
      page.line(
          {{name_of(process), commands::Style::name}, {": " + message, commands::Style::error}});
    stacks.push_back(dump.stacks);
  }
  StackTree tree = merge_stacks(stacks);
  // The rank that has died is often the one that the others wait for.
  RankSet missing;
  int next = 0;
  const RankSet present = RankSet::of(ranks);
  for (const RankSet::Run& run : present.runs) {
    if (run.first > next) missing.runs.push_back({next, run.first - 1});
    next = run.last + 1;
  }
  if (!missing.empty()) tree.summary += "; there is no dump of " + missing.name();
  if (!json) {
    commands::write_tree(page, tree);
    return page.text();
  }
  nlohmann::ordered_json nodes = commands::tree_json(tree);
  for (auto& node : nodes) node.erase("pids");
  const nlohmann::ordered_json merged = {
      {"version", 1}, {"kind", tree.kind}, {"message", tree.summary}, {"tree", nodes}};
  return merged.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace sonde::cli
