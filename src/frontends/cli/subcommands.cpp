#include "frontends/cli/subcommands.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/status.h"
#include "base/text.h"
#include "build/run.h"
#include "cc/driver.h"
#include "frontends/cli/connect.h"
#include "frontends/cli/doctor.h"
#include "frontends/cli/dump.h"
#include "frontends/cli/join.h"
#include "frontends/cli/options.h"
#include "frontends/cli/run.h"
#include "frontends/cli/tutorial.h"
#include "frontends/dap/run.h"
#include "frontends/mcp/server.h"

namespace sonde::cli {
namespace {

using Words = std::vector<std::string>;

struct Subcommand {
  std::string_view name;
  int (*run)(const Words& arguments);
  std::string_view usage;
  std::string_view summary;
};

int show_help(const Words& /*ignored*/);

int show_version(const Words& /*ignored*/) {
  write_all(STDOUT_FILENO, "sonde " SONDE_VERSION "\n");
  return 0;
}

template <int (*start)(const Words&) = run>
int run_or_help(const Words& arguments) {
  return asks_for_help(arguments) ? show_help({}) : start(arguments);
}

constexpr std::array subcommands = {
    Subcommand{"run", run_or_help, "[run] [OPTION...] PROGRAM [ARG...]",
               "Debug a script, -m MODULE or any command"},
    Subcommand{"build", build::run, "build [OPTION...] -- COMMAND",
               "Run a project's own build, for debugging"},
    Subcommand{"attach", run_or_help<attach>, "attach [OPTION...] [PID | NAME]",
               "Debug a program that is already running"},
    Subcommand{"connect", run_or_help<run_connect>, "connect [SOCKET]",
               "Open the prompt of a Sonde that has no terminal"},
    Subcommand{"dump", dump, "dump [OPTION...] [PID | NAME]",
               "Show what each thread does, and what it is stuck on"},
    Subcommand{"core", run_or_help<core>, "core [OPTION...] CORE", "Look into a core file"},
    Subcommand{"doctor", doctor, "doctor [LIBRARY...]", "Check the set-up"},
    Subcommand{"join", run_or_help<run_join>, "join ADDRESS PROGRAM [ARG...]",
               "Run a rank, and connect it to `sonde --listen`"},
    Subcommand{"cc", cc::run, "cc ARG...", "Stand in for nvcc or hipcc, for the CPU device"},
    Subcommand{"dap", dap::run, "dap [--listen ADDRESS]", "Serve an editor"},
    Subcommand{"mcp", mcp::run, "mcp", "Serve a coding assistant"},
    Subcommand{"tutorial", tutorial, "tutorial [--build] [FOLDER]", "Learn Sonde in ten minutes"},
    Subcommand{"help", show_help},
    Subcommand{"--version", show_version, "--version", "Show the version"},
};

int show_help(const Words& /*ignored*/) {
  std::string text =
      "Sonde debugs a Python program, the C and C++ beneath it and its kernels, as one program.\n"
      "\nUsage:\n";
  for (const Subcommand& subcommand : subcommands) {
    if (subcommand.usage.empty()) continue;
    text += fmt::format("  sonde {:<36} {}\n", subcommand.usage, subcommand.summary);
  }
  text += "\nOptions, which come before PROGRAM:\n" + describe_options() + R"(
With a breakpoint or --batch the program starts at once; otherwise it stops on its first line.
At the prompt, `help` lists the commands.

Examples:
  sonde train.py --lr 3
  sonde -b ops.cpp:12 -b 'saxpy if threadIdx.x == 7' -m pytest tests
  sonde --batch -x locals train.py      # on a crash, show the stack and the variables
)";
  write_all(STDOUT_FILENO, text);
  return 0;
}

int choose_and_run(const Words& words) {
  if (words.empty()) {
    throw Error(ErrorCode::usage, "no program was named",
                "Try `sonde train.py`, or see `sonde --help`.");
  }
  for (const Subcommand& subcommand : subcommands) {
    if (subcommand.name != words.front()) continue;
    return subcommand.run({words.begin() + 1, words.end()});
  }
  return run_or_help(words);
}

}  // namespace

int dispatch(const Words& words) noexcept {
  try {
    return choose_and_run(words);
  } catch (const std::exception& failure) {
    write_all(STDERR_FILENO, "sonde: " + printable(failure.what()) + "\n");
    return status_for(failure);
  }
}

}  // namespace sonde::cli
