#include "frontends/cli/run.h"

#include <fmt/format.h>

#include <utility>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "config/launch/entry.h"
#include "frontends/cli/choose_process.h"
#include "frontends/cli/driver.h"
#include "frontends/cli/options.h"
#include "frontends/cli/screen.h"
#include "frontends/commands/console.h"
#include "frontends/commands/json_view.h"
#include "frontends/commands/launch.h"
#include "frontends/commands/script.h"
#include "frontends/commands/text_view.h"
#include "join/remote_session.h"
#include "supervisor/supervisor.h"

namespace sonde::cli {
namespace {

enum class Start { launch, attach, core };

// The ranks are started from somewhere else.
bool only_listens(const Options& options) {
  return options.listen && options.program.empty() && !options.config;
}

EnvironmentChange seed_setting(const std::string& text, Start start) {
  if (start != Start::launch) {
    throw Error(ErrorCode::usage, "--seed goes with neither attach nor core",
                "Start the program with SONDE_CPU_SEED set.");
  }
  const std::int64_t seed = parse_integer(text).value_or(-1);
  if (seed < 0) {
    throw Error(ErrorCode::usage, fmt::format("--seed {} is no whole number", text),
                "Give one above 0, or 0 for the usual order.");
  }
  return {"SONDE_CPU_SEED", std::to_string(seed)};
}

void choose_checks(const Options& options, Request& request) {
  request.check = request.check || options.check;
  CheckChoices& choices = request.check_choices;
  choices.kinds = options.check_kinds.value_or(choices.kinds);
  choices.kernels = options.check_kernels.value_or(choices.kernels);
  choices.launches = options.check_launches.value_or(choices.launches);
  choices.blocks = options.check_blocks.value_or(choices.blocks);
  choices.suppressions = options.suppressions.value_or(choices.suppressions);
}

void choose_history(const Options& options, Request& request) {
  constexpr std::int64_t most = 1 << 20;
  request.track_writes = request.track_writes || options.track_writes;
  // With no commands to come, nobody can go back.
  if (options.batch && options.commands.empty() && !options.init) request.history_mebibytes = 0;
  if (!options.history) return;
  const std::int64_t size = parse_integer(*options.history).value_or(-1);
  if (size < 0 || size > most) {
    throw Error(ErrorCode::usage,
                fmt::format("--history {} is no number of MiB up to {}", *options.history, most),
                "Give one such as 2048, or 0 to keep nothing.");
  }
  if (size == 0 && request.track_writes)
    throw Error(ErrorCode::usage, "--track-writes needs a history", "Leave out --history 0.");
  request.history_mebibytes = static_cast<int>(size);
}

LaunchEntry entry_for(const Options& options, Start start) {
  if (options.listen && start != Start::launch) {
    throw Error(ErrorCode::usage, "--listen goes with neither attach nor core",
                "To find a stuck rank across hosts, see --merge in `sonde dump --help`.");
  }
  LaunchEntry entry;
  if (start == Start::core) {
    if (options.program.size() != 1)
      throw Error(ErrorCode::usage, "`sonde core` takes one core file", "Give its path.");
    entry.core = {options.program.front(), options.sysroot.value_or(""),
                  options.gpu_core.value_or("")};
  } else if (start == Start::attach && !options.config) {
    entry.attach_to = choose_root_process(options.program, !options.batch);
  } else if (!options.config) {
    if (!only_listens(options)) set_command(entry.request, options.program);
  } else if (options.program.empty()) {
    entry = read_launch_file(*options.config);
  } else {
    throw Error(ErrorCode::usage,
                fmt::format("both --config and {} say what to run", options.program.front()),
                "Leave one of them out.");
  }
  Request& request = entry.request;
  request.breakpoints.insert(request.breakpoints.end(), options.breakpoints.begin(),
                             options.breakpoints.end());
  request.python = options.python.value_or(request.python);
  request.device = options.device.value_or(request.device);
  choose_checks(options, request);
  choose_history(options, request);
  if (options.seed) request.environment.push_back(seed_setting(*options.seed, start));
  request.serialize = request.serialize || options.serialize;
  request.gpu_core = options.gpu_core.value_or("");
  if (options.gpu_core && request.device == "auto") request.device = "none";
  request.follow_children = request.follow_children && !options.no_children;
  return entry;
}

std::chrono::milliseconds hang_limit(const std::string& text) {
  constexpr double most_seconds = 1e9;
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(seconds > 0 && seconds < most_seconds)) {
    throw Error(ErrorCode::usage, fmt::format("--hang-after {} is no time", text),
                "Give a number of seconds above 0.");
  }
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

SessionOptions session_options_for(const Options& options, const LaunchEntry& entry) {
  const Request& request = entry.request;
  SessionOptions session{
      .commands = options.commands, .setup = entry.setup_commands, .batch = options.batch};
  if (const std::string own = commands::init_file_path(); !options.no_init && is_regular_file(own))
    session.init_files.push_back(own);
  if (options.init) session.init_files.push_back(absolute_path(*options.init, current_folder()));
  for (const std::string& text : request.breakpoints) {
    session.breakpoints.push_back(commands::parse_breakpoint(text));
  }
  if (entry.break_on_launch) session.breakpoints.push_back({{Location::Kind::kernel_launch}});
  session.keep_going = options.keep_going;
  session.report = options.report;
  if (entry.core) {
    session.attach_to = 0;
    session.make_session = [core = *entry.core](EventLoop& loop, Listener& listener) {
      return Session::open_core(loop, listener, {core.path, core.sysroot}, core.gpu_core);
    };
    return session;
  }
  if (options.hang_after) session.hang_after = hang_limit(*options.hang_after);
  if (options.save_core) session.save_core = absolute_path(*options.save_core, current_folder());
  if (entry.attach_to != 0) {
    check_device(request.device);
    session.program = commands::debug_options_for(request);
    session.attach_to = entry.attach_to;
    return session;
  }
  if (options.listen) {
    session.make_session = [address = *options.listen,
                            limit = std::exchange(session.hang_after, std::nullopt)](
                               EventLoop& loop, Listener& listener) {
      return join::make_remote_session(loop, listener, address, limit);
    };
  }
  session.can_restart = !options.listen;
  session.always_stops_on_entry = request.stop_on_entry;
  session.program = only_listens(options) ? commands::debug_options_for(request)
                                          : commands::program_for(request, current_environment());
  session.program.stop_on_entry |= !options.batch && session.breakpoints.empty();
  session.redirections = request.redirections;
  session.program.hold_interrupts = !options.batch;
  session.program.strict_conditions = true;
  const std::string aslr = options.aslr.value_or(options.batch ? "on" : "off");
  if (aslr != "on" && aslr != "off")
    throw Error(ErrorCode::usage, fmt::format("--aslr {} is no setting", aslr), "Give on or off.");
  session.program.fixed_addresses = aslr == "off";
  return session;
}

std::unique_ptr<commands::View> view_for(const Options& options, Screen& screen) {
  const auto write = [&screen](std::string_view text) { screen.write(text); };
  if (options.json) return commands::make_json_view(write);
  constexpr int context_at_a_prompt = 2;
  return commands::make_text_view({
      .write = write,
      .write_error = [&screen](std::string_view text) { screen.write_error(text); },
      .colour = [&screen] { return screen.has_colour(); },
      .context_lines = options.batch ? 0 : context_at_a_prompt,
  });
}

int debug(const std::vector<std::string>& arguments, Start start) {
  Options options;
  Screen screen;
  bool reached_output = false;
  try {
    read_options(arguments, options);
    // With no program whose own they could be, options may follow too.
    if (start != Start::launch && options.program.size() > 1) {
      const std::vector<std::string> words = options.program;
      read_options({words.begin() + 1, words.end()}, options);
      options.program.insert(options.program.begin(), words.front());
    }
    if (options.output) screen.redirect(*options.output);
    reached_output = true;
    const LaunchEntry entry = entry_for(options, start);
    const SessionOptions session = session_options_for(options, entry);
    const auto view = view_for(options, screen);
    if (!entry.notice.empty()) view->notice(entry.notice);
    if (!session.attach_to && !session.program.path.empty())
      supervisor::start({session.program.arguments, !session.batch});
    return Driver(session, *view, screen).run();
  } catch (const std::exception& failure) {
    // A script reads the events and a person the standard error, so both are told.
    if (options.json && (reached_output || !options.output)) {
      view_for(options, screen)->error(failure.what());
    }
    throw;
  }
}

}  // namespace

int run(const std::vector<std::string>& arguments) {
  return debug(arguments, Start::launch);
}

int attach(const std::vector<std::string>& arguments) {
  return debug(arguments, Start::attach);
}

int core(const std::vector<std::string>& arguments) {
  return debug(arguments, Start::core);
}

}  // namespace sonde::cli
