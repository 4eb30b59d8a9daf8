#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "frontends/commands/dump_json.h"
#include "frontends/commands/lanes.h"
#include "frontends/mcp/heat_map.h"
#include "frontends/mcp/tool.h"
#include "target/lineage.h"

namespace sonde::mcp {
namespace {

// Selects the frame that a call's arguments name, for that call only.
class ChosenFrame {
 public:
  ChosenFrame(Debugger& debugger, const Json& arguments)
      : stops_(debugger.stops()), before_(stops_.focus()) {
    debugger.require_program();
    try {
      choose(debugger, arguments);
    } catch (const Error&) {
      stops_.set_focus(before_);
      throw;
    }
  }
  ChosenFrame(const ChosenFrame&) = delete;
  ChosenFrame& operator=(const ChosenFrame&) = delete;
  ~ChosenFrame() {
    // An evaluation may have ended its process.
    const bool is_stopped = before_ && stops_.of(before_->thread.process) != nullptr;
    stops_.set_focus(is_stopped ? before_ : std::nullopt);
  }

  [[nodiscard]] FrameRef get() const { return stops_.focus().value_or(FrameRef()); }

 private:
  void choose(Debugger& debugger, const Json& arguments) {
    if (arguments.contains("pid")) {
      const Stop* stop = stops_.of(arguments["pid"].get<ProcessId>());
      if (stop == nullptr) {
        throw Error(ErrorCode::wrong_state,
                    "no stopped process has the id " + arguments["pid"].dump(),
                    "The command `processes` lists them.");
      }
      stops_.set_focus(stop->frame);
    }
    if (!stops_.focus()) {
      throw Error(ErrorCode::wrong_state, "the program was running at the last answer",
                  R"(Call `run` with the action "pause" or "wait".)");
    }
    if (arguments.contains("thread"))
      debugger.query("thread " + arguments["thread"].dump(), "focus");
    if (arguments.contains("frame")) debugger.query("frame " + arguments["frame"].dump(), "focus");
  }

  StopTracker& stops_;
  std::optional<FrameRef> before_;
};

Answer show_stack(Debugger& debugger, const Json& arguments) {
  const ChosenFrame frame(debugger, arguments);
  Json frames = debugger.query("backtrace", "stack")["frames"];
  for (std::size_t number = 0; number < frames.size(); ++number) frames[number]["number"] = number;
  Answer answer;
  answer.add_page("frames", frames, arguments.value("start", 0U));
  answer.fields["threads"] = debugger.query("threads", "threads")["threads"];
  return answer;
}

Json value_fields(const Value& value) {
  return {{"value", value.text}, {"type", value.type}};
}

Answer describe_value(Session& session, const Value& value, std::size_t start) {
  Answer answer{value_fields(value)};
  if (value.handle == 0 || start >= value.child_count) return answer;
  const std::size_t count = std::min(value.child_count - start, longest_list);
  for (const Variable& child : session.children(value.handle, start, count)) {
    Json item = {{"name", child.name}};
    item.update(value_fields(child.value));
    answer.fields["children"].push_back(std::move(item));
  }
  answer.note_page("children", start, count, value.child_count);
  return answer;
}

Answer show_variables(Debugger& debugger, const Json& arguments) {
  const ChosenFrame frame(debugger, arguments);
  const std::size_t start = arguments.value("start", 0U);
  Answer answer;
  if (!arguments.contains("expression")) {
    if (arguments.contains("across"))
      throw Error(ErrorCode::usage, R"("across" needs "expression")");
    debugger.describe_frame(answer);
    if (answer.fields.contains("locals"))
      answer.add_page("locals", Json(answer.fields["locals"]), start);
    return answer;
  }
  Session& session = debugger.session();
  const std::string expression = arguments["expression"];
  try {
    if (!arguments.contains("across"))
      return describe_value(session, session.evaluate(frame.get(), expression, false), start);
    Json lanes = Json::array();
    for (const commands::Lane& lane : commands::read_lanes(
             session, frame.get(), expression, {.whole_block = arguments["across"] == "block"})) {
      lanes.push_back({{"thread", lane.thread}, {"value", lane.value.text}});
    }
    answer.add_page("lanes", lanes, start);
  } catch (const WouldRunCode& refusal) {
    throw Error(refusal.code(), refusal.cause(), "Use `evaluate`.");
  }
  return answer;
}

Answer evaluate_expression(Debugger& debugger, const Json& arguments) {
  const ChosenFrame frame(debugger, arguments);
  debugger.transport().set_time_limit(time_limit_in(arguments).length);
  Session& session = debugger.session();
  try {
    return describe_value(session, session.evaluate(frame.get(), arguments["expression"], true), 0);
  } catch (const Error& error) {
    // The end is reported a moment later. Until then, the next call would be shown the old stop.
    const ProcessId process = frame.get().thread.process;
    if (error.code() == ErrorCode::program_gone) {
      debugger.run_until([&] { return debugger.stops().of(process) == nullptr; },
                         time_limit_in(arguments).length);
    }
    throw;
  }
}

Answer focus_kernel_thread(Debugger& debugger, const Json& arguments) {
  std::string line = "focus";
  for (const char* name : {"block", "thread"}) {
    if (!arguments.contains(name)) continue;
    const auto numbers = arguments[name].get<std::vector<int>>();
    if (numbers.empty() || numbers.size() > 3)
      throw Error(ErrorCode::usage, fmt::format("\"{}\" must have one to three numbers", name));
    line += fmt::format(" {} {}", name, fmt::join(numbers, ","));
  }
  if (arguments.empty()) return {debugger.query("kernels", "kernels")};
  Answer answer{.fields = {{"focus", debugger.query(line, "focus")}}};
  debugger.describe_frame(answer);
  return answer;
}

Answer plot_array(Debugger& debugger, const Json& arguments) {
  const ChosenFrame frame(debugger, arguments);
  const std::string call =
      fmt::format("$picture({}\n{})", fmt::join(arguments.value("index", std::vector<int>()), " "),
                  arguments["expression"].get<std::string>());
  Answer answer;
  try {
    answer.fields = Json::parse(debugger.session().evaluate(frame.get(), call, false).text);
  } catch (const WouldRunCode& refusal) {
    throw Error(refusal.code(), refusal.cause(),
                R"(Use `evaluate` to store the array in a global: globals()["y"] = x * 2)");
  }
  const std::size_t axes = answer.fields["shape"].size();
  if (arguments.value("index", Json::array()).size() + 2 > std::max<std::size_t>(axes, 2)) {
    throw Error(
        ErrorCode::usage,
        fmt::format("\"index\" is too long for the shape {}", answer.fields["shape"].dump()),
        "It has one number for each axis before the last two.");
  }
  answer.png = heat_map_png(answer.fields);
  answer.fields.erase("map");
  return answer;
}

Answer dump_stacks(Debugger& debugger, const Json& arguments) {
  const ProcessId root = arguments.value("pid", debugger.program());
  if (root == 0) throw Error(ErrorCode::usage, "`dump` needs \"pid\" while no program is running");
  const DumpOptions options{.locals = arguments.value("locals", false)};
  const std::vector<ProcessInfo> debugged =
      debugger.program() != 0 ? debugger.session().processes() : std::vector<ProcessInfo>();
  const auto dump_of = [&](ProcessId process) {
    if (std::ranges::count(debugged, process, &ProcessInfo::id) == 0)
      return dump_process(process, options);
    DumpOptions own = options;
    own.advice_if_not_paused = "It is being debugged; at a stop, `stack` gives whole stacks.";
    return dump_process(process, own);
  };
  std::vector<Dump> dumps = {dump_of(root)};
  Answer answer;
  for (const Descendant& each :
       arguments.value("descendants", false) ? descendants_of({root}) : std::vector<Descendant>()) {
    try {
      if (each.id != getpid()) dumps.push_back(dump_of(each.id));
    } catch (const Error& error) {
      answer.cuts.push_back(fmt::format("process {}: {}", each.id, error.cause()));
    }
  }
  const std::string lines = dumps.size() == 1 ? commands::dump_json(dumps.front(), options)
                                              : commands::job_json(std::move(dumps), options);
  for (const std::string_view line : split(trim(lines), '\n'))
    answer.fields["processes"].push_back(Json::parse(line));
  return answer;
}

}  // namespace

std::vector<Tool> inspection_tools() {
  using enum Parameter::Type;
  const Parameter pid = {"pid", count, "Another stopped process of the program."};
  const Parameter thread = {"thread", count, "The id of a host thread. Default: the stopped one."};
  const Parameter frame = {"frame", count,
                           "The frame's place in the stack, from 0. Default: where it stopped."};
  const Parameter start = {"start", count, "The first item of a long list to give, from 0."};
  return {
      {"stack",
       "The stack of a thread, innermost first, with kernel, C/C++ and Python frames as one; and "
       "where every other thread is.",
       {thread, pid, start},
       show_stack,
       true},
      {"variables",
       "A frame's source and local variables; or one variable, with its members or elements. It "
       "runs none of the program's code and changes nothing.",
       {{"expression", text, "Such as `self.weight.shape` or `p->next`. Default: all the locals."},
        {"across", text, "In a kernel: give the expression in each thread of the warp or block.",
         false, "warp block"},
        frame,
        thread,
        pid,
        start},
       show_variables,
       true},
      {"evaluate",
       "Evaluate an expression in a frame's own language. It may call functions and assign; in "
       "Python it may be a statement.",
       {{"expression", text, "Such as `loss.item()`, `x[i] * a` or `n = 4`.", true},
        frame,
        thread,
        pid,
        timeout_parameter},
       evaluate_expression},
      {"focus",
       "At a stop in a kernel, select another of its threads, and give that thread's source and "
       "variables. On the CPU device, a thread that has not started is first run up to the same "
       "line. With no argument, list the running kernels and where their threads are.",
       {{"block", counts, "blockIdx, as [x], [x, y] or [x, y, z]. Default: the current one."},
        {"thread", counts, "threadIdx, in the same way."}},
       focus_kernel_thread},
      {"plot",
       "A tensor or an array as a heat map image, with its statistics and histogram. Dark blue is "
       "the least value and yellow the greatest; red is NaN and pink is infinity.",
       {{"expression", text, "Such as `weights`, `x[0, 2:8]` or `pointer@(rows, columns)`.", true},
        {"index", counts, "For each axis before the last two, the index to show. Default: 0."},
        frame,
        thread,
        pid},
       plot_array,
       true},
      {"dump",
       "Every thread's stack in a running process, and a diagnosis of what it is stuck on. It "
       "needs no `attach`, runs no code in the process, and lets it run on.",
       {{"pid", count, "The id of the process. Default: the program being debugged."},
        {"descendants", flag, "Dump its descendants too, and name the ranks that differ."},
        {"locals", flag, "Give the variables of Python frames."}},
       dump_stacks,
       true},
  };
}

}  // namespace sonde::mcp
