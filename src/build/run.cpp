#include "build/run.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <ratio>
#include <set>

#include "base/child.h"
#include "base/descriptor.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/sanitized_builds.h"
#include "base/text.h"
#include "build/environment.h"
#include "build/ninja.h"
#include "build/products.h"
#include "build/static_tools.h"
#include "build/tools.h"
#include "build/writers.h"
#include "config/program.h"
#include "config/stand_in.h"
#include "runtime/build/dates.h"

namespace sonde::build {
namespace {

constexpr std::string_view help =
    R"(Usage: sonde build [--device DEVICE] [-G FILE]... [--sanitize KINDS] -- COMMAND

Runs a project's own build, with no file edited, so that its result can be debugged.

  --device DEVICE  What kernels are built for: cuda, rocm, cpu or none. By default, this machine's
                   GPU, or else the CPU device.
  -G FILE          Build this source with no optimisation. It may be a pattern, such as '*.cu'.
                   A Fortran source also gets checks of its bounds and pointers.
  --sanitize KINDS Build host code with address, undefined or thread, or a list with commas.
                   `sonde run` then loads what that needs, and stops at each report.

Examples:
  sonde build -- pip install --no-build-isolation -e .
  sonde build -G ops.cpp -- make -j8
)";

struct Call {
  Settings settings{"auto"};
  Words command;
  bool is_quiet = false;
};

void say(const std::string& text) {
  write_all(STDERR_FILENO, printable("sonde: " + text + "\n"));
}

std::string device_here() {
  if (access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0) return "cuda";
  return access("/dev/kfd", F_OK) == 0 ? "rocm" : "cpu";
}

std::string checked_sanitizers(const std::string& list) {
  for (const std::string_view kind : split(list, ',')) {
    if (kind == "address" || kind == "undefined" || kind == "thread") continue;
    throw Error(ErrorCode::usage, fmt::format("'{}' is not a sanitizer", kind),
                "Give address, undefined or thread, or a list such as address,undefined.");
  }
  if (contains(list, "address") && contains(list, "thread"))
    throw Error(ErrorCode::usage, "the address and thread sanitizers can't be in one program",
                "Build with one at a time.");
  return list;
}

Call read_call(const Words& arguments) {
  Call call;
  auto word = arguments.begin();
  while (word != arguments.end() && word->starts_with('-')) {
    const std::string& option = *word++;
    if (option == "--") break;
    if (option.starts_with("--device=")) {
      call.settings.device = option.substr(option.find('=') + 1);
    } else if (option.starts_with("--sanitize=")) {
      call.settings.sanitizers = checked_sanitizers(option.substr(option.find('=') + 1));
    } else if (option != "--device" && option != "-G" && option != "--sanitize") {
      throw Error(ErrorCode::usage, fmt::format("{} is not an option of `sonde build`", option),
                  "See `sonde build --help`.");
    } else if (word == arguments.end() || *word == "--") {
      throw Error(ErrorCode::usage, option + " needs a value", "See `sonde build --help`.");
    } else if (option == "--sanitize") {
      call.settings.sanitizers = checked_sanitizers(*word++);
    } else {
      (option == "-G" ? call.settings.unoptimised.emplace_back() : call.settings.device) = *word++;
    }
  }
  call.command.assign(word, arguments.end());
  if (call.command.empty()) {
    throw Error(ErrorCode::usage, "no build command was named", "For example: sonde build -- make");
  }
  std::string& device = call.settings.device;
  if (device == "auto") device = device_here();
  if (device != "cuda" && device != "rocm") check_device(device);
  return call;
}

bool has_kernels(const std::string& path) {
  return file_contains(path, "sonde_cpu");
}

// The working folder, and those that the command names, as in `cmake --build ../out`.
std::set<std::string> folders_of(const Words& command) {
  std::set<std::string> named = {real_path(".")};
  for (const std::string& word : command) {
    const std::string path = real_path(word);
    for (const char* sign : {"Makefile", "build.ninja", "setup.py", "pyproject.toml"}) {
      if (is_regular_file(fmt::format("{}/{}", path, sign))) named.insert(path);
    }
  }
  // These hold much that is no part of the project.
  named.erase("/");
  if (const char* home = std::getenv("HOME")) named.erase(real_path(home));
  std::set<std::string> outermost;
  for (const std::string& folder : named) {
    const auto holds_it = [&](const std::string& outer) { return folder.starts_with(outer + "/"); };
    if (std::ranges::none_of(outermost, holds_it)) outermost.insert(folder);
  }
  return outermost;
}

// Where pip, run as `program`, would install.
std::set<std::string> package_folders(const std::string& program) {
  Words prefixes = {std::string(folder_of(folder_of(program)))};
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const char* prefix = std::getenv(name)) prefixes.emplace_back(prefix);
  }
  if (const char* home = std::getenv("HOME")) prefixes.push_back(std::string(home) + "/.local");
  std::set<std::string> folders;
  for (const std::string& prefix : prefixes) {
    for (const std::string& path : paths_matching(prefix + "/lib/python*/site-packages"))
      folders.insert(real_path(path));
  }
  return folders;
}

void list_files(std::string_view heading, const Words& paths) {
  constexpr std::size_t most_shown = 10;
  if (paths.empty()) return;
  const auto end = paths.begin() + static_cast<long>(std::min(paths.size(), most_shown));
  say(fmt::format("{}:\n  {}{}", heading, fmt::join(paths.begin(), end, "\n  "),
                  end == paths.end() ? "" : fmt::format("\n  and {} more", paths.end() - end)));
}

void record_sanitized(const Words& products, const std::set<std::string>& folders) {
  bool any = false;
  for (const std::string& path : products) {
    const bool needs_runtime =
        file_contains(path, "__asan_init") || file_contains(path, "__tsan_init");
    if (!needs_runtime || !contains(base_name(path), ".so")) continue;
    for (const std::string& folder : folders.empty() ? std::set{real_path(".")} : folders)
      any = record_sanitized_build({folder, path}) || any;
  }
  if (any) say("run it with `sonde`, which loads the sanitizer first. A plain `python` can't.");
}

void report(const Call& call, const Words& made, const std::string& log, const std::string& program,
            std::time_t start) {
  Words libraries;
  for (const std::string_view line : split(log, '\n')) {
    if (line.ends_with(".so")) libraries.emplace_back(base_name(line));
  }
  Words shown;
  for (const std::string& path : made) {
    if (path.ends_with(".o") || contains(path, "/CMakeFiles/") || contains(path, "/meson-private/"))
      continue;
    shown.push_back(path);
  }
  if (!libraries.empty()) {
    for (const std::string& folder : package_folders(program)) {
      std::ranges::copy(copies_in(folder, libraries, start), std::inserter(shown, shown.begin()));
    }
  }
  const auto is_object = [](const std::string& path) { return path.ends_with(".o"); };
  if (log.empty() && call.settings.device != "cpu" && std::ranges::any_of(made, is_object)) {
    say("the build called its host compiler by a full path, so host code got no debug flags. With "
        "CMake, configure a new folder under `sonde build`.");
  }
  Words debug;
  Words plain;
  for (const std::string& path : shown) (has_line_tables(path) ? debug : plain).push_back(path);
  list_files("the debug build is in", debug);
  list_files(
      "these have no debug information, since no compiler that Sonde stands in for made them, or "
      "they were stripped",
      plain);
  if (!call.settings.sanitizers.empty()) record_sanitized(shown, folders_of(call.command));
  if (call.settings.device == "cpu" && std::ranges::any_of(shown, has_kernels)) {
    say("its kernels are for the CPU device, not for a GPU. Run it with `sonde --device cpu`.");
  }
  say("to get the normal build back, run the same command without `sonde build`.");
}

volatile std::sig_atomic_t building = 0;

void pass_signals_to(ProcessId child) {
  building = child;
  for (const int from_terminal : {SIGINT, SIGQUIT}) signal(from_terminal, SIG_IGN);
  for (const int number : {SIGTERM, SIGHUP}) signal(number, [](int got) { kill(building, got); });
}

// What has each process of the build load runtime/build/view.cpp. `library` is kept open, for a
// path that the loader would split.
std::vector<EnvironmentChange> view_for(const Settings& settings, timespec start,
                                        const std::set<std::string>& folders, Descriptor& library) {
  std::string path = support_folder() + "/" + view_library_name;
  library = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!library) {
    throw Error(ErrorCode::system, "a part of Sonde is missing: " + path,
                "Build or install Sonde again.");
  }
  if (path.find_first_of(" :$") != std::string::npos) path = library.path();
  // Last, so that a library of the user's that stands in for `stat` comes first.
  const std::string others = environment_variable("LD_PRELOAD");
  return {{"LD_PRELOAD", others.empty() ? path : others + ":" + path},
          {library_variable, path},
          {view_variable, fmt::format("{}\n{}\n{}\n{}", tag_for(settings),
                                      start.tv_sec * std::nano::den + start.tv_nsec,
                                      real_path("/proc/self/exe"), fmt::join(folders, "\n"))}};
}

int run_build(const Call& call) {
  const std::set<std::string> folders = folders_of(call.command);
  for (const std::string& path : repair_recorded_dates(folders)) {
    say(fmt::format("{} has its own date again. An earlier Sonde had set it to 1980.", path));
  }
  timespec start{};
  clock_gettime(CLOCK_REALTIME, &start);
  // The stand-ins open it by this process's name for it.
  const Descriptor log(memfd_create("sonde-build-log", MFD_CLOEXEC));
  const std::string log_path = log.path();
  Request request{.environment = environment_for(call.settings)};
  request.environment.push_back({log_variable, log_path});
  Descriptor library;
  std::ranges::move(view_for(call.settings, start, folders, library),
                    std::back_inserter(request.environment));
  set_command(request, call.command);
  Invocation invocation = resolve(request, current_environment());
  if (call.settings.device == "cpu") stand_in_for_cuda(invocation.environment, false);

  ChildOptions options{invocation.path, invocation.arguments, invocation.environment};
  if (is_static_program(invocation.path.c_str())) {
    options.program = real_path("/proc/self/exe");
    options.arguments.insert(options.arguments.begin(),
                             {options.program, "build", static_option, invocation.path});
  }
  for (const std::string& folder : folders_with(ninja_log_name, folders))
    open_ninja_folder(folder, call.settings);
  const ProcessId child = start_child(options);
  pass_signals_to(child);
  const ExitStatus status = wait_for_child(child);
  for (const std::string& folder : folders_with(ninja_log_name, folders))
    close_ninja_folder(folder, call.settings);
  if (status.code != 0 || call.is_quiet) return status.code;
  Words made;
  for (const std::string& folder : folders) {
    std::ranges::move(products_since(folder, start), std::back_inserter(made));
  }
  report(call, made, read_file(log_path).value_or(""), invocation.path, start.tv_sec);
  return 0;
}

// For a package that rebuilds itself when a debugged program imports it. The working folder stays a
// debug build, or a normal one.
int build_again(const Words& command) {
  if (const std::optional<Settings> settings = settings_of_ninja_folder(real_path(".")))
    return run_build({*settings, command, true});
  const std::string path = find_program(command.front()).value_or(command.front());
  return wait_for_child(start_child({.program = path, .arguments = command})).code;
}

}  // namespace

int run(const Words& arguments) {
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first == "--tool" && arguments.size() > 1) {
    return run_tool(arguments[1], {arguments.begin() + 2, arguments.end()});
  }
  if (first == writer_option && arguments.size() > 2) {
    return run_writer(arguments[1], {arguments.begin() + 2, arguments.end()});
  }
  if (first == static_option && arguments.size() > 2) {
    become_static_tool(arguments[1], {arguments.begin() + 2, arguments.end()});
  }
  if (first == "--again" && arguments.size() > 1) {
    return build_again({arguments.begin() + 1, arguments.end()});
  }
  if (first == "--help" || first == "-h") {
    write_all(STDOUT_FILENO, help);
    return 0;
  }
  return run_build(read_call(arguments));
}

}  // namespace sonde::build
