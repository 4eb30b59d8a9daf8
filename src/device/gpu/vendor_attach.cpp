#include "device/gpu/vendor_attach.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <csignal>
#include <memory>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "device/cuda/cuda_gdb.h"
#include "target/procfs.h"

namespace sonde {
namespace {

// Killed, it would leave its own breakpoints in the program.
void dismiss(gdb::Client& client) {
  constexpr int most_ticks = 1000;
  kill(client.process(), SIGTERM);
  try {
    for (int tick = 0; tick < most_ticks; ++tick) client.pump(true);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::tracer_lost) throw;
  }
}

template <class Entries>
std::string temporary_folder_in(const Entries& environment) {
  constexpr std::string_view prefix = "TMPDIR=";
  for (const std::string_view entry : environment) {
    if (entry.starts_with(prefix)) return std::string(entry.substr(prefix.size()));
  }
  return "/tmp";
}

// The driver makes threads as it starts.
bool has_unstarted_driver(ProcessId process) {
  return procfs::threads(process).size() == 1 &&
         contains(read_file(fmt::format("/proc/{}/maps", process)).value_or(""), "/libcuda.so");
}

// Finding a driver at an attach, cuda-gdb calls into it, though its constructors may not have run.
// So the libraries are hidden until then. At its next halt cuda-gdb finds the driver, and prepares
// it as in a program that it had started.
void attach_before_driver(gdb::GdbBackend& backend, ProcessId process, bool stop_on_crashes) {
  backend.client().run("-gdb-set sysroot /proc/no-libraries");
  backend.attach(process, stop_on_crashes);
  backend.client().run("-gdb-set sysroot target:");
  backend.halt_again();
}

}  // namespace

std::optional<std::string> other_temporary_folder(ProcessId process) {
  const std::string environment = procfs::environment(process);
  const std::string named = temporary_folder_in(split(environment, '\0'));
  // A batch scheduler may give a job a /tmp of its own, under the same name.
  std::string theirs =
      fmt::format("/proc/{}/{}/{}", process, named.starts_with('/') ? "root" : "cwd", named);
  struct stat their {};
  struct stat own {};
  if (stat(theirs.c_str(), &their) != 0) return std::nullopt;
  const bool is_same = stat(temporary_folder_in(current_environment()).c_str(), &own) == 0 &&
                       own.st_dev == their.st_dev && own.st_ino == their.st_ino;
  if (is_same) return std::nullopt;
  // The plain name outlasts the process, and cuda-gdb cleans up after that.
  const bool has_same_name =
      stat(named.c_str(), &own) == 0 && own.st_dev == their.st_dev && own.st_ino == their.st_ino;
  return has_same_name ? real_path(named) : theirs;
}

// A cuda-gdb that the driver has turned away says so, and then never reports the attach.
//
// If the driver is busy, cuda-gdb lets the program run, and stops it with a SIGINT to try again. It
// later passes on any SIGINT that it has stopped for, whatever it was told, and that would end the
// job. So it is told to drop the signal without stopping, and gets a SIGSTOP in its place.
std::string attach_cuda_gdb(gdb::GdbBackend& backend, ProcessId process, bool stop_on_crashes) {
  gdb::Client& client = backend.client();
  std::string refusal;
  client.on_line = [&](std::string_view line) {
    if (line.starts_with('~') && contains(line, "received signal SIGINT")) kill(process, SIGSTOP);
    if (refusal.empty() && line.starts_with('&') && CudaGdb::tells_of_failed_attach(line)) {
      refusal = trim(gdb::parse_mi("~" + std::string(line.substr(1))).fields.text);
    }
  };
  backend.while_waiting.on_tick = [&] {
    if (!refusal.empty()) throw Error(ErrorCode::attach_denied, refusal);
  };
  try {
    client.send(gdb::console_command("handle SIGINT nostop print nopass"));
    if (!backend.is_attached() && has_unstarted_driver(process)) {
      attach_before_driver(backend, process, stop_on_crashes);
    } else {
      backend.attach(process, stop_on_crashes);
    }
    client.run(gdb::console_command("handle SIGINT nostop noprint pass"));
    refusal.clear();
  } catch (const Error& error) {
    if (refusal.empty() || error.code() != ErrorCode::attach_denied) throw;
  }
  client.on_line = nullptr;
  backend.while_waiting.on_tick = nullptr;
  if (!refusal.empty()) dismiss(client);
  return refusal;
}

std::vector<std::string> attach_rocgdb(gdb::GdbBackend& backend, ProcessId process,
                                       bool stop_on_crashes) {
  const auto warnings = std::make_shared<std::vector<std::string>>();
  backend.client().on_line = [warnings](std::string_view line) {
    if (line.starts_with('&')) warnings->emplace_back(line);
  };
  backend.attach(process, stop_on_crashes);
  backend.client().on_line = nullptr;
  return *warnings;
}

}  // namespace sonde
