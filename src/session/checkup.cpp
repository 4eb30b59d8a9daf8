#include "session/checkup.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "backend/gdb/gdb_backend.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "device/choice.h"
#include "target/debug_info.h"
#include "target/elf_file.h"
#include "target/permission.h"

namespace sonde {
namespace {

using Verdict = Checkup::Verdict;

Checkup check_gpu(Vendor vendor, const char* driver) {
  if (access(driver, F_OK) != 0)
    return {Verdict::note,
            fmt::format("no driver ({} is missing); kernels can run on the CPU device", driver)};
  if (access(driver, R_OK | W_OK) != 0) {
    return {Verdict::failed,
            fmt::format("{} can't be opened. Join the group that owns it.", driver)};
  }
  return {Verdict::ok, "a driver, and " + find_vendor_gdb(vendor)};
}

}  // namespace

Checkup check_gdb() {
  const std::string path = gdb::Client::find_gdb();
  return {Verdict::ok, fmt::format("{}, version {}", path, gdb::GdbBackend(path).version())};
}

Checkup check_ptrace() {
  TraceFacts facts = trace_facts(getpid());
  facts.tracer = 0;
  const bool launch_fails = !can_trace_children();
  if (!launch_fails && (facts.yama_scope == 0 || facts.has_capability))
    return {Verdict::ok, "both a launch and an attach are allowed"};
  const std::string refusal = explain_refusal(facts, {}).what();
  const std::string cause = refusal.substr(refusal.find(": ") + 2);
  return launch_fails ? Checkup{Verdict::failed, cause}
                      : Checkup{Verdict::note, "a launch works, but not an attach: " + cause};
}

Checkup check_cores() {
  const std::string pattern(trim(read_file("/proc/sys/kernel/core_pattern").value_or("core")));
  if (contains(pattern, "systemd-coredump"))
    return {Verdict::ok, "systemd keeps them; `coredumpctl dump -o FILE` gets one"};
  if (pattern.starts_with('|')) return {Verdict::ok, "they are handed to " + pattern.substr(1)};
  rlimit limit{};
  getrlimit(RLIMIT_CORE, &limit);
  if (limit.rlim_cur == RLIM_INFINITY) return {Verdict::ok, "they are written to " + pattern};
  return {Verdict::note, fmt::format("a crash leaves {}. Run `ulimit -c unlimited` first, or use "
                                     "`sonde run --save-core FILE`.",
                                     limit.rlim_cur == 0 ? "none" : "one of limited size")};
}

Checkup check_library(const std::string& path) {
  const std::shared_ptr<ElfFile> file = ElfFile::open(path);
  if (!file) return {Verdict::failed, path + " is not a readable library. Give the path of a .so."};
  DebugInfo* info = file->debug_info();
  if (info == nullptr) {
    return {Verdict::failed, path +
                                 " has no debug information. Rebuild it with -g (kernels with "
                                 "-G), and don't strip it."};
  }
  const std::vector<std::string> sources = info->main_sources();
  const auto missing = std::ranges::find_if_not(sources, is_regular_file);
  if (missing != sources.end()) {
    return {Verdict::note, fmt::format("{} has debug information, but its source {} is not there. "
                                       "Run Sonde in the project's folder.",
                                       path, *missing)};
  }
  return {Verdict::ok, fmt::format("{} has debug information, and its sources are there", path)};
}

DeviceTools find_device_tools(const std::string& device) {
  const DeviceChoice choice = choose_device(device, false);
  if (choice.vendor == Vendor::none) {
    // A GPU whose gdb is missing must not pass on the strength of the CPU device.
    if (!choice.notice.empty()) {
      throw Error(ErrorCode::usage, choice.notice, "--device cpu checks the CPU device instead.");
    }
    return {.device = "cpu", .gdb = choice.gdb};
  }
  const bool is_cuda = choice.vendor == Vendor::cuda;
  const char* name = is_cuda ? "nvcc" : "hipcc";
  const std::optional<std::string> compiler = find_vendor_tool(choice.vendor, name);
  if (!compiler) {
    throw Error(ErrorCode::usage,
                fmt::format("the checks build their kernels with {}, which was not found", name),
                fmt::format("Put it on the PATH, or set {}.", is_cuda ? "CUDA_HOME" : "ROCM_PATH"));
  }
  return {std::string(device_name(choice.vendor)), *compiler, choice.gdb};
}

Checkup check_cuda() {
  return check_gpu(Vendor::cuda, "/dev/nvidiactl");
}

Checkup check_rocm() {
  return check_gpu(Vendor::rocm, "/dev/kfd");
}

}  // namespace sonde
