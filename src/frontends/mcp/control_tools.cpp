#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/child.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "frontends/commands/json_view.h"
#include "frontends/mcp/tool.h"

namespace sonde::mcp {
namespace {

using Texts = std::vector<std::string>;

LaunchEntry entry_in(const Json& arguments) {
  LaunchEntry entry;
  Request& request = entry.request;
  request.breakpoints = arguments.value("breakpoints", Texts());
  request.device = arguments.value("device", request.device);
  request.python = arguments.value("python", "");
  request.folder = arguments.value("cwd", "");
  request.stop_on_entry = arguments.value("stop_on_entry", false);
  const Json environment = arguments.value("env", Json::object());
  for (const auto& item : environment.items()) {
    if (item.key().empty() || contains(item.key(), "="))
      throw Error(ErrorCode::usage, fmt::format("\"{}\" is not a variable's name", item.key()));
    request.environment.push_back({item.key(), item.value().get<std::string>()});
  }
  if (arguments.contains("command")) set_command(request, arguments["command"].get<Texts>());
  return entry;
}

template <bool checks>
Answer launch_program(Debugger& debugger, const Json& arguments) {
  LaunchEntry entry = entry_in(arguments);
  entry.request.check = checks;
  return debugger.start(entry, arguments.value("stdin", ""), time_limit_in(arguments));
}

Answer attach_to_process(Debugger& debugger, const Json& arguments) {
  LaunchEntry entry = entry_in(arguments);
  entry.attach_to = arguments["pid"].get<ProcessId>();
  if (entry.attach_to == 0) throw Error(ErrorCode::usage, "there is no process 0");
  return debugger.start(entry, "", time_limit_in(arguments));
}

Answer open_core_file(Debugger& debugger, const Json& arguments) {
  LaunchEntry entry;
  entry.core = {arguments["path"], arguments.value("sysroot", ""), arguments.value("gpu_core", "")};
  return debugger.start(entry, "", time_limit_in(arguments));
}

Answer change_breakpoints(Debugger& debugger, const Json& arguments) {
  Session& session = debugger.session();
  // A call that is refused changes nothing.
  const auto removed = arguments.value("remove", std::set<BreakpointId>());
  const std::vector<Breakpoint> before = session.breakpoints();
  for (const BreakpointId id : removed) {
    if (std::ranges::count(before, id, &Breakpoint::id) > 0) continue;
    throw Error(ErrorCode::usage, fmt::format("there is no breakpoint {}", id),
                "With no argument, `set_breakpoints` lists them.");
  }
  std::vector<BreakpointId> added;
  try {
    for (BreakpointRequest& request : parse_breakpoints(arguments.value("add", Texts()))) {
      request.hit_condition = arguments.value("hit_count", "");
      request.log_message = arguments.value("log_message", "");
      added.push_back(session.add_breakpoint(request, std::nullopt).id);
    }
  } catch (const Error&) {
    for (const BreakpointId id : added) session.remove_breakpoint(id);
    throw;
  }
  for (const BreakpointId id : removed) session.remove_breakpoint(id);
  Answer answer;
  const auto keep = [&](std::string_view event) { answer.fields = Json::parse(event); };
  commands::make_json_view(keep)->breakpoints(session.breakpoints());
  answer.fields.erase("event");
  return answer;
}

Answer run_program(Debugger& debugger, const Json& arguments) {
  std::string action = arguments.value("action", "continue");
  if (arguments.contains("line") && action != "until")
    throw Error(ErrorCode::usage, R"("line" goes with the action "until" only)");
  if (arguments.contains("line")) action += " " + arguments["line"].dump();
  // A stop that came after the last answer is reported, not passed over.
  const bool has_new_stop = !debugger.stops().focus() && debugger.stops().current() != nullptr;
  if (action == "wait" || has_new_stop || (action == "pause" && debugger.stops().focus()))
    return debugger.wait(time_limit_in(arguments));
  return debugger.execute(action, time_limit_in(arguments));
}

Answer run_command(Debugger& debugger, const Json& arguments) {
  return debugger.execute(arguments["line"], time_limit_in(arguments));
}

Answer run_build(Debugger& debugger, const Json& arguments) {
  using namespace std::chrono_literals;
  Texts words = {"sonde", "build", "--device", arguments.value("device", "auto")};
  for (const std::string& file : arguments.value("unoptimized", Texts()))
    words.insert(words.end(), {"-G", file});
  words.emplace_back("--");
  for (const std::string& word : arguments["command"].get<Texts>()) words.push_back(word);
  const std::string folder = arguments.value("cwd", "");
  if (!folder.empty() && access(folder.c_str(), X_OK) != 0)
    throw Error(ErrorCode::usage, fmt::format("the folder {} does not exist", folder));
  OutputTail output;
  const ProcessId child = start_child({.program = real_path("/proc/self/exe"),
                                       .arguments = words,
                                       .folder = folder,
                                       .streams = output.streams(),
                                       .own_session = true,
                                       .ends_with_parent = true});
  const auto deadline = std::chrono::steady_clock::now() +
                        std::chrono::duration<double>(arguments.value("timeout", 600.0));
  std::optional<ExitStatus> status;
  while (!(status = poll_child(child)) && std::chrono::steady_clock::now() < deadline &&
         !debugger.transport().abandoned()) {
    debugger.run_until([] { return false; }, 50ms);
  }
  Answer answer;
  if (!status) {
    kill(-child, SIGKILL);
    status = wait_for_child(child);
    answer.fields["timed_out"] = true;
  }
  answer.fields["code"] = status->code;
  answer.add_output(output.take());
  return answer;
}

Answer end_program(Debugger& debugger, const Json& /*arguments*/) {
  return debugger.end();
}

}  // namespace

std::vector<Tool> control_tools() {
  using enum Parameter::Type;
  const Parameter breakpoints = {"breakpoints", texts, "As for `set_breakpoints`."};
  const Parameter device = {
      "device", text,
      "Where kernels run. `cpu` is Sonde's own CPU device, which needs no GPU. "
      "Default: auto.",
      false, "auto cuda rocm cpu none"};
  const Parameter cwd = {"cwd", text, "The working folder. Default: the server's."};
  const Parameter leave_running = {
      "leave_running", flag,
      "At the time limit, leave the program running. By default it is paused, and the stop says "
      "what it was stuck on."};
  const std::vector<Parameter> launching = {
      {"command", texts,
       R"(The program and its arguments: ["train.py", "--lr", "3"], ["-m", "pytest", "tests"] or any command. No shell runs.)",
       true},
      breakpoints,
      cwd,
      {"env", text_map, "Environment variables to add."},
      {"python", text, "The interpreter. Default: the active environment's, else python3."},
      {"stdin", text, "All of the program's standard input. Default: empty."},
      {"stop_on_entry", flag, "Stop on the program's first line."},
      device,
      timeout_parameter,
      leave_running};
  return {
      {"launch",
       "Start a program under the debugger, and run it to its first breakpoint, crash, uncaught "
       "exception or exit. A stop comes with its reason, its stack of Python, C/C++ and kernel "
       "frames, the source around it and the local variables.",
       launching, launch_program<false>},
      {"check",
       "As `launch`, but also stop at the first kernel that accesses memory wrongly, races or "
       "misuses a barrier. With no GPU, that takes kernels built for the CPU device, as `build` "
       "makes them.",
       launching, launch_program<true>},
      {"attach",
       "Stop a running process and debug it, with its Python descendants, which run on. It stays "
       "stopped until `run` or `end`; to see where it is without holding it up, use `dump`.",
       {{"pid", count, "The id of the process.", true}, breakpoints, device},
       attach_to_process},
      {"open_core",
       "Open a core file, and show its crash as a stop.",
       {{"path", text, "The core file.", true},
        {"sysroot", text, "For a core from another machine, the folder with its libraries."},
        {"gpu_core", text, "The GPU's core that goes with it."}},
       open_core_file,
       true},
      {"set_breakpoints",
       "Add and remove breakpoints, and list them all with where each is bound. They belong to the "
       "current program, or with none, to the next.",
       {{"add", texts,
         R"(Each is FILE:LINE, a function or a kernel, and may end with a condition in the language of that code: "ops.cu:8 if i == 7". )"
         R"(Or it is an event: "catch raise TYPE", "catch unhandled" (an exception leaves your code, as in a failing test), "catch throw" (C++), "catch nan" or "catch launch".)"},
        {"remove", counts, "Ids of breakpoints."},
        {"hit_count", text, R"(For those added: stop only at such hits, as "5", ">=5" or "%5".)"},
        {"log_message", text,
         "For those added: don't stop, but report this text with each {expression} filled in."}},
       change_breakpoints},
      {"run",
       "Let the program run, and wait for its next stop or its exit, which comes as for `launch`.",
       {{"action", text,
         "`continue` (default); `step` into a call, also from Python into C++ and into a kernel; "
         "`next` line; `finish` the function; run `until` a line; `pause` a running program, or "
         "`wait` for it.",
         false, "continue step next finish until pause wait"},
        {"line", count, "For `until`: a line of the current function."},
        timeout_parameter,
        leave_running},
       run_program},
      {"command",
       "Run any command of Sonde's prompt, such as `threads`, `watch x`, `catch nan`, `all bt` or "
       "`help`. Its results are in \"events\".",
       {{"line", text, "The command and its argument.", true}, timeout_parameter, leave_running},
       run_command},
      {"build",
       "Run a project's own build command, with no file edited, so that its C, C++ and kernels can "
       "be debugged. Gives its exit code and the end of its output.",
       {{"command", texts, R"(Such as ["make", "-j8"] or ["pip", "install", "-e", "."].)", true},
        cwd,
        device,
        {"unoptimized", texts, "Sources to build with no optimisation, such as \"*.cu\"."},
        {"timeout", seconds, "The time limit, in seconds. Default: 600."}},
       run_build},
      {"end",
       "Stop debugging: a launched program is killed, and an attached one runs on. Its breakpoints "
       "are forgotten.",
       {},
       end_program},
  };
}

}  // namespace sonde::mcp
