#include "frontends/commands/dump_json.h"

#include <array>
#include <nlohmann/json.hpp>

#include "base/tcp.h"
#include "frontends/commands/process_set_json.h"
#include "hangs/family.h"

namespace sonde::commands {
namespace {

using Json = nlohmann::ordered_json;

Json thread_frames_json(const DumpedThread& thread, const DumpOptions& options) {
  Json frames = Json::array();
  for (std::size_t i = 0; i < thread.frames.size(); ++i) {
    const Frame& frame = thread.frames[i];
    if (frame.hidden() && !options.names_hidden_frames) continue;
    Json json = {{"kind", name_of(frame.kind)},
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

std::string json_line(const Dump& dump, const DumpOptions& options, const Json& more) {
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
                               {"frames", thread_frames_json(thread, options)}});
    if (!thread.python_name.empty()) json["threads"].back()["python_name"] = thread.python_name;
  }
  for (const Diagnosis& each : dump.diagnoses)
    json["diagnosis"].push_back({{"kind", each.kind}, {"message", each.message}});
  json.update(more);
  return json.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string dump_json(const Dump& dump, const DumpOptions& options) {
  return json_line(dump, options, Json::object());
}

std::string job_json(std::vector<Dump> dumps, const DumpOptions& options) {
  const std::vector<ProcessStacks> stacks = stacks_of(dumps);
  const StackTree tree = merge_stacks(stacks);
  if (tree.kind == "mismatch" || tree.kind == "straggler")
    dumps.front().diagnoses.push_back({tree.kind, tree.summary});
  std::string text;
  for (std::size_t i = 0; i < dumps.size(); ++i) {
    const ProcessInfo& process = stacks[i].process;
    Json more = {{"host", tcp::host_name()}, {"parent", process.parent}};
    if (process.rank) more[process.is_rank ? "rank" : "in_rank"] = *process.rank;
    if (i == 0) more["tree"] = tree_json(tree);
    text += json_line(dumps[i], options, more);
  }
  return text;
}

}  // namespace sonde::commands
