#include "cli/doctor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/child.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "config/program.h"
#include "device/choice.h"
#include "gdb/tracer.h"
#include "session/session.h"
#include "target/permission.h"

namespace sonde::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view doctor_help = R"(Usage: sonde doctor [--python PATH] [LIBRARY...]

Checks gdb, the interpreter, ptrace, core files, the GPU debuggers and each LIBRARY's debug
information, and tries a short real session. The status is 1 if a check has failed.
)";

struct Finding {
  enum class Verdict { ok, note, failed };
  Verdict verdict;
  std::string text;
};
using Verdict = Finding::Verdict;

// Stops an interpreter on its first line and evaluates there, which takes the agent, ptrace and
// gdb.
class Trial final : private Listener {
 public:
  std::string run(const std::string& python) {
    const Invocation invocation =
        resolve({.code = "pass", .python = python}, current_environment());
    const Descriptor nowhere(open("/dev/null", O_RDWR | O_CLOEXEC));
    const std::unique_ptr<Session> session = Session::create(loop_, *this);
    session->launch({.path = invocation.path,
                     .arguments = invocation.arguments,
                     .environment = invocation.environment,
                     .streams = {nowhere.get(), nowhere.get(), nowhere.get()},
                     .stop_on_entry = true,
                     .device = "none"});
    const auto timer = loop_.after(60s, [this] { on_error("it did not stop within a minute"); });
    loop_.run_until([this] { return stop_ || problem_; });
    if (!stop_) throw Error(ErrorCode::system, invocation.path + ": " + problem_.value_or(""));
    const Value version =
        session->evaluate(stop_->frame, "__import__('sys').version.split()[0]", true);
    return fmt::format("stopped {} on its first line, and there read its version, {}",
                       invocation.path, version.text);
  }

 private:
  void on_stop(const Stop& stop) override { stop_ = stop; }
  void on_exit(const Exit& exit) override {
    on_error(fmt::format("it ended with status {} and no stop. {}", exit.code,
                         notice_.empty() ? "Choose a CPython with --python." : notice_));
  }
  void on_notice(const std::string& message) override { notice_ = message; }
  void on_error(const std::string& message) override { problem_ = message; }
  void on_failure(const std::string& message, int /*code*/) override { problem_ = message; }
  void on_breakpoint_changed(const Breakpoint& /*breakpoint*/) override {}
  void on_breakpoint_removed(BreakpointId /*id*/) override {}
  void on_log(BreakpointId /*id*/, const std::string& /*message*/) override {}
  void on_process(ProcessId /*id*/, bool /*alive*/) override {}

  EventLoop loop_;
  std::optional<Stop> stop_;
  std::optional<std::string> problem_;
  std::string notice_;
};

Finding check_gdb() {
  const std::string path = gdb::Client::find_gdb();
  return {Verdict::ok, fmt::format("{}, version {}", path, gdb::Tracer(path).version())};
}

Finding check_ptrace() {
  TraceFacts facts = trace_facts(getpid());
  facts.tracer = 0;
  const bool launch_fails = !can_trace_children();
  if (!launch_fails && (facts.yama_scope == 0 || facts.has_capability))
    return {Verdict::ok, "both a launch and an attach are allowed"};
  const std::string refusal = explain_refusal(facts, {}).what();
  const std::string cause = refusal.substr(refusal.find(": ") + 2);
  return launch_fails ? Finding{Verdict::failed, cause}
                      : Finding{Verdict::note, "a launch works, but not an attach: " + cause};
}

Finding check_cores() {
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

Finding check_gpu(Vendor vendor, const char* driver) {
  if (access(driver, F_OK) != 0)
    return {Verdict::note,
            fmt::format("no driver ({} is missing); kernels can run on the CPU device", driver)};
  if (access(driver, R_OK | W_OK) != 0) {
    return {Verdict::failed,
            fmt::format("{} can't be opened. Join the group that owns it.", driver)};
  }
  return {Verdict::ok, "a driver, and " + find_vendor_gdb(vendor)};
}

Finding check_library(const std::string& path) {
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

}  // namespace

int doctor(const std::vector<std::string>& arguments) {
  std::string python;
  std::vector<std::string> libraries;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    if (word == "--help" || word == "-h") return write_all(STDOUT_FILENO, doctor_help) ? 0 : 1;
    if (word == "--python" && i + 1 < arguments.size()) {
      python = arguments[++i];
    } else if (word.starts_with('-')) {
      throw Error(ErrorCode::usage,
                  word + " is not an option of `sonde doctor`, or lacks its value",
                  "See `sonde doctor --help`.");
    } else {
      libraries.push_back(word);
    }
  }
  bool healthy = true;
  const auto check = [&](std::string_view subject, const std::function<Finding()>& look) {
    Finding finding{Verdict::failed};
    try {
      finding = look();
    } catch (const Error& error) {
      finding.text = error.what();
    }
    constexpr std::array words = {"ok", "note", "FAILED"};
    healthy = healthy && finding.verdict != Verdict::failed;
    write_all(STDOUT_FILENO,
              fmt::format("{:<7}{:<9}{}\n", words.at(static_cast<std::size_t>(finding.verdict)),
                          subject, printable(finding.text)));
  };
  check("gdb", check_gdb);
  check("ptrace", check_ptrace);
  check("python", [&] { return Finding{Verdict::ok, Trial().run(python)}; });
  check("cores", check_cores);
  check("cuda", [] { return check_gpu(Vendor::cuda, "/dev/nvidiactl"); });
  check("rocm", [] { return check_gpu(Vendor::rocm, "/dev/kfd"); });
  for (const std::string& path : libraries) check("library", [&] { return check_library(path); });
  return healthy ? 0 : 1;
}

}  // namespace sonde::cli
