#include "build/run.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <set>

#include "base/child.h"
#include "base/descriptor.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "build/environment.h"
#include "build/products.h"
#include "build/tools.h"
#include "config/program.h"
#include "config/stand_in.h"

namespace sonde::build {
namespace {

constexpr std::string_view help = R"(Usage: sonde build [--device DEVICE] [-G FILE]... -- COMMAND

Runs a project's own build, with no file edited, so that its result can be debugged.

  --device DEVICE  What kernels are built for: cuda, rocm, cpu or none. By default, this machine's
                   GPU, or else the CPU device.
  -G FILE          Build this source with no optimisation. It may be a pattern, such as '*.cu'.

Examples:
  sonde build -- pip install --no-build-isolation -e .
  sonde build -G ops.cpp -- make -j8
)";

struct Call {
  Settings settings{"auto"};
  Words command;
};

void say(const std::string& text) {
  write_all(STDERR_FILENO, printable("sonde: " + text + "\n"));
}

std::string device_here() {
  if (access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0) return "cuda";
  return access("/dev/kfd", F_OK) == 0 ? "rocm" : "cpu";
}

Call read_call(const Words& arguments) {
  Call call;
  auto word = arguments.begin();
  while (word != arguments.end() && word->starts_with('-')) {
    const std::string& option = *word++;
    if (option == "--") break;
    if (option.starts_with("--device=")) {
      call.settings.device = option.substr(option.find('=') + 1);
    } else if (option != "--device" && option != "-G") {
      throw Error(ErrorCode::usage, fmt::format("{} is not an option of `sonde build`", option),
                  "See `sonde build --help`.");
    } else if (word == arguments.end() || *word == "--") {
      throw Error(ErrorCode::usage, option + " needs a value", "See `sonde build --help`.");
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

// A debug build can be gigabytes, so it is mapped and not read.
bool has_kernels(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t length = file ? lseek(file.get(), 0, SEEK_END) : 0;
  if (length <= 0) return false;
  const auto size = static_cast<std::size_t>(length);
  void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (bytes == MAP_FAILED) return false;
  const bool found = contains({static_cast<const char*>(bytes), size}, "sonde_cpu");
  munmap(bytes, size);
  return found;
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

void report(const Call& call, const Words& made, const std::string& log, const std::string& program,
            std::time_t start) {
  constexpr std::size_t most_shown = 10;
  Words libraries;
  for (const std::string_view line : split(log, '\n')) {
    if (line.ends_with(".so")) libraries.emplace_back(base_name(line));
  }
  Words shown;
  for (const std::string& path : made) {
    if (path.ends_with(".o") || contains(path, "/CMakeFiles/")) continue;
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
  if (!shown.empty()) {
    const auto end = shown.begin() + static_cast<long>(std::min(shown.size(), most_shown));
    say(fmt::format("the debug build is in:\n  {}{}", fmt::join(shown.begin(), end, "\n  "),
                    end == shown.end() ? "" : fmt::format("\n  and {} more", shown.end() - end)));
  }
  if (call.settings.device == "cpu" && std::ranges::any_of(shown, has_kernels)) {
    say("its kernels are for the CPU device, not for a GPU. Run it with `sonde --device cpu`.");
  }
  say("to get the normal build back, run the same command without `sonde build`.");
}

volatile std::sig_atomic_t building = 0;

// Sonde must outlive the build, to put the products' dates right.
void pass_signals_to(ProcessId child) {
  building = child;
  for (const int from_terminal : {SIGINT, SIGQUIT}) signal(from_terminal, SIG_IGN);
  for (const int number : {SIGTERM, SIGHUP}) signal(number, [](int got) { kill(building, got); });
}

int run_build(const Call& call) {
  // The stand-ins open it by this process's name for it.
  const Descriptor log(memfd_create("sonde-build-log", MFD_CLOEXEC));
  const std::string log_path = log.path();
  Request request{.environment = environment_for(call.settings)};
  request.environment.push_back({log_variable, log_path});
  set_command(request, call.command);
  Invocation invocation = resolve(request, current_environment());
  if (call.settings.device == "cpu") stand_in_for_cuda(invocation.environment, false);

  const std::time_t start = std::time(nullptr);
  std::vector<Products> products;
  for (const std::string& folder : folders_of(call.command)) {
    products.emplace_back(folder, call.settings.to_text());
  }
  Words made;
  const auto finish = [&] {
    for (Products& each : products) std::ranges::copy(each.finish(), std::back_inserter(made));
  };
  ExitStatus status;
  try {
    const ProcessId child =
        start_child({invocation.path, invocation.arguments, invocation.environment});
    pass_signals_to(child);
    status = wait_for_child(child);
  } catch (const Error&) {
    finish();
    throw;
  }
  finish();
  if (status.code == 0)
    report(call, made, read_file(log_path).value_or(""), invocation.path, start);
  return status.code;
}

}  // namespace

int run(const Words& arguments) {
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first == "--tool" && arguments.size() > 1) {
    return run_tool(arguments[1], {arguments.begin() + 2, arguments.end()});
  }
  if (first == "--help" || first == "-h") {
    write_all(STDOUT_FILENO, help);
    return 0;
  }
  return run_build(read_call(arguments));
}

}  // namespace sonde::build
