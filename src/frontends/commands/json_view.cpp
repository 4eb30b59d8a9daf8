#include "frontends/commands/json_view.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/child.h"
#include "frontends/commands/process_set_json.h"
#include "session/session.h"

namespace sonde::commands {
namespace {

using Json = nlohmann::ordered_json;

// A JSON number can't hold every address.
std::string hex(Address address) {
  return fmt::format("{:#x}", address);
}

void put_unless_empty(Json& object, const char* key, const std::string& text) {
  if (!text.empty()) object[key] = text;
}

template <class Item, class Convert>
Json array_of(const std::vector<Item>& items, Convert convert) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

Json frame_json(const Frame& frame) {
  Json json = {{"kind", name_of(frame.kind)},
               {"function", frame.function},
               {"file", frame.file},
               {"line", frame.line}};
  put_unless_empty(json, "library", frame.library);
  if (frame.kind != FrameKind::python) json["pc"] = hex(frame.pc);
  if (frame.inlined) json["inlined"] = true;
  put_unless_empty(json, "glue", frame.glue);
  put_unless_empty(json, "caveat", frame.caveat);
  return json;
}

Json frames_json(const Stack& stack, bool with_hidden) {
  Json array = Json::array();
  for (const NumberedFrame& numbered : stack) {
    if (with_hidden || !numbered.frame.hidden()) array.push_back(frame_json(numbered.frame));
  }
  return array;
}

Json kernel_json(const KernelThread& kernel) {
  return {{"name", kernel.launch.kernel},
          {"device", kernel.launch.device},
          {"block", kernel.block},
          {"thread", kernel.thread}};
}

Json launch_json(const Launch& launch) {
  Json json = {{"id", launch.id},     {"name", launch.kernel}, {"device", launch.device},
               {"grid", launch.grid}, {"block", launch.block}, {"stream", hex(launch.stream)}};
  if (launch.line > 0) json.update({{"file", launch.file}, {"line", launch.line}});
  return json;
}

void put_origin(Json& object, const ProcessInfo& process) {
  if (process.rank) object[process.is_rank ? "rank" : "in_rank"] = *process.rank;
  if (process.host.empty()) return;
  object["host"] = process.host;
  object["host_pid"] = process.id_on_host;
}

Json site_json(const Site& site) {
  return {{"kind", name_of(site.kind)},
          {"function", site.function},
          {"file", site.file},
          {"line", site.line},
          {"pid", site.process}};
}

Json breakpoint_json(const Breakpoint& breakpoint) {
  const BreakpointRequest& request = breakpoint.request;
  Json json = {{"id", breakpoint.id},        {"location", to_string(request.location)},
               {"enabled", request.enabled}, {"temporary", request.temporary},
               {"hits", breakpoint.hits},    {"sites", array_of(breakpoint.sites, site_json)}};
  put_unless_empty(json, "condition", request.condition);
  put_unless_empty(json, "hit_condition", request.hit_condition);
  put_unless_empty(json, "log", request.log_message);
  if (breakpoint.sites.empty()) put_unless_empty(json, "pending", breakpoint.why_pending);
  return json;
}

Json groups_json(const std::vector<Group>& groups, const char* key) {
  return array_of(groups, [&](const Group& group) {
    Json json = process_set_json(group.processes);
    json[group.failed ? "error" : key] = group.text;
    return json;
  });
}

void put_report(Json& object, const Stop& stop) {
  if (!stop.report) return;
  put_unless_empty(object, "check", stop.report->kind);
  put_unless_empty(object, "test", stop.report->test);
  if (const SourceLine& other = stop.report->other; other.line > 0)
    object["other"] = {{"file", other.file}, {"line", other.line}};
}

class JsonView : public View {
 public:
  explicit JsonView(Writer write) : write_(std::move(write)) {}

  void stop(const StopReport& report) override {
    const Stop& stop = report.stop;
    const ThreadRef& thread = stop.frame.thread;
    Json json = {
        {"reason", name_of(stop.reason)}, {"pid", thread.process}, {"thread", thread.thread}};
    put_origin(json, report.process);
    put_unless_empty(json, "description", stop.description);
    put_report(json, stop);
    if (!stop.breakpoints.empty()) json["breakpoints"] = stop.breakpoints;
    if (thread.kernel) json["kernel"] = kernel_json(*thread.kernel);
    if (stop.returned) {
      json["return"] = {{"value", stop.returned->text}, {"type", stop.returned->type}};
    }
    json["frames"] = frames_json(report.stack, false);
    emit("stop", json);
  }

  void warning(const Warning& warning) override {
    const Stop& stop = warning.stop;
    const ThreadRef& thread = stop.frame.thread;
    Json json = {{"reason", name_of(stop.reason)},
                 {"pid", thread.process},
                 {"thread", thread.thread},
                 {"description", stop.description}};
    put_report(json, stop);
    if (thread.kernel) json["kernel"] = kernel_json(*thread.kernel);
    json["frames"] = array_of(warning.frames, frame_json);
    emit("warning", json);
  }

  void stack(const Stack& stack, bool with_hidden) override {
    emit("stack", {{"frames", frames_json(stack, with_hidden)}});
  }

  void focus(const ThreadRef& thread, const NumberedFrame& frame) override {
    Json json = {{"pid", thread.process},
                 {"thread", thread.thread},
                 {"number", frame.number},
                 {"frame", frame_json(frame.frame)}};
    if (thread.kernel) json["kernel"] = kernel_json(*thread.kernel);
    emit("focus", json);
  }

  void origin(const std::string& expression, const WriteOrigin& origin) override {
    Json json = {{"expression", expression}, {"frames", array_of(origin.frames, frame_json)}};
    if (origin.kernel) json["kernel"] = kernel_json(*origin.kernel);
    json.update({{"writer", name_of(origin.writer)},
                 {"description", origin.description},
                 {"can_go_back", origin.can_go_back}});
    emit("origin", json);
  }

  void listing(const Listing& listing) override {
    emit("source", {{"file", listing.file}, {"first", listing.first}, {"lines", listing.lines}});
  }

  void instructions(const std::vector<Instruction>& instructions, Address current) override {
    emit_list("instructions", instructions, [&](const Instruction& instruction) -> Json {
      return {{"address", hex(instruction.address)},
              {"text", instruction.text},
              {"function", instruction.function},
              {"file", instruction.file},
              {"line", instruction.line},
              {"current", instruction.address == current}};
    });
  }

  void value(const std::string& expression, const Value& value) override {
    emit("value", {{"expression", expression}, {"value", value.text}, {"type", value.type}});
  }

  void variables(const std::vector<Variable>& variables) override {
    emit_list("variables", variables, [](const Variable& v) -> Json {
      return {{"name", v.name}, {"value", v.value.text}, {"type", v.value.type}};
    });
  }

  void breakpoint(const Breakpoint& breakpoint, BreakpointNews /*news*/) override {
    emit("breakpoint", breakpoint_json(breakpoint));
  }

  void breakpoints(const std::vector<Breakpoint>& breakpoints) override {
    emit_list("breakpoints", breakpoints, breakpoint_json);
  }

  void never_bound(const Breakpoint& breakpoint) override {
    emit("unbound", {{"id", breakpoint.id},
                     {"location", to_string(breakpoint.request.location)},
                     {"message", breakpoint.why_pending}});
  }

  void log(BreakpointId id, const std::string& message) override {
    emit("log", {{"id", id}, {"message", message}});
  }

  void threads(const std::vector<ThreadReport>& threads) override {
    emit_list("threads", threads, [](const ThreadReport& report) {
      Json json = {
          {"id", report.thread.id}, {"name", report.thread.name}, {"selected", report.selected}};
      if (!report.thread.python_name.empty()) json["python_name"] = report.thread.python_name;
      if (report.frame) json["frame"] = frame_json(*report.frame);
      if (report.caller) json["caller"] = frame_json(*report.caller);
      return json;
    });
  }

  void processes(const std::vector<ProcessInfo>& processes, ProcessId selected) override {
    emit_list("processes", processes, [&](const ProcessInfo& process) -> Json {
      Json json = {{"number", process.number},   {"pid", process.id},
                   {"parent", process.parent},   {"command", process.command},
                   {"stopped", process.stopped}, {"selected", process.id == selected}};
      put_origin(json, process);
      return json;
    });
  }

  void answers(const std::string& question, const std::vector<Group>& groups) override {
    emit("answers", {{"question", question}, {"groups", groups_json(groups, "value")}});
  }

  void stops(const std::vector<Group>& groups) override {
    emit("stops", {{"groups", groups_json(groups, "place")}});
  }

  void tree(const StackTree& tree) override {
    emit("tree", {{"kind", tree.kind}, {"message", tree.summary}, {"nodes", tree_json(tree)}});
  }

  void kernels(const std::vector<RunningKernel>& kernels) override {
    emit_list("kernels", kernels, [](const RunningKernel& kernel) {
      Json json = launch_json(kernel.launch);
      json["threads"] = array_of(kernel.threads, [](const KernelThreadRange& range) -> Json {
        return {{"block", range.block}, {"first", range.first}, {"last", range.last},
                {"count", range.count}, {"state", range.state}, {"file", range.file},
                {"line", range.line}};
      });
      return json;
    });
  }

  void launches(const std::vector<Launch>& launches) override {
    emit_list("launches", launches, launch_json);
  }

  void libraries(const std::vector<Library>& libraries) override {
    emit_list("libraries", libraries, [](const Library& library) -> Json {
      return {{"path", library.path},
              {"start", hex(library.start)},
              {"debug_info", library.has_debug_info}};
    });
  }

  void message(const std::string& text) override { emit("message", {{"message", text}}); }
  void notice(const std::string& text) override { emit("notice", {{"message", text}}); }
  void error(const std::string& text) override { emit("error", {{"message", text}}); }

  void exit(const Exit& exit) override {
    Json json = {{"pid", exit.process}, {"code", exit.code}};
    if (exit.signal != 0) json["signal"] = signal_name(exit.signal);
    emit("exit", json);
  }

  void prompt() override { emit("prompt", Json::object()); }
  void echo(const std::string& /*command*/) override {}

 private:
  template <class Item, class Convert>
  void emit_list(const char* event, const std::vector<Item>& items, Convert convert) {
    emit(event, {{event, array_of(items, convert)}});
  }

  void emit(const char* event, const Json& fields) {
    Json json = {{"event", event}};
    json.update(fields);
    // Written in ASCII, no text of the program's can drive a terminal.
    write_(json.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n");
  }

  Writer write_;
};

}  // namespace

std::unique_ptr<View> make_json_view(Writer write) {
  return std::make_unique<JsonView>(std::move(write));
}

}  // namespace sonde::commands
