#include "frontends/cli/doctor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "config/program.h"
#include "session/checkup.h"
#include "session/session.h"

namespace sonde::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view doctor_help = R"(Usage: sonde doctor [--python PATH] [LIBRARY...]
       sonde doctor --gpu [--device auto|cuda|rocm|cpu] [--output FILE] [--python PATH]

Checks gdb, the interpreter, ptrace, core files, the GPU debuggers and each LIBRARY's debug
information, and tries a short real session. The status is 1 if a check has failed.

With --gpu, it debugs some small kernels on this machine's GPU, or else on the CPU device, and
prints a line for each check. It writes a report, by default sonde-gpu-report.txt, that can be
attached to a bug. It needs the vendor's compiler and gdb, and Python 3.8 or later.
)";

using Verdict = Checkup::Verdict;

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

struct DoctorOptions {
  bool gpu = false;
  std::string python;
  std::string device;
  std::string output;
  std::vector<std::string> libraries;
};

DoctorOptions read_doctor_options(const std::vector<std::string>& arguments) {
  constexpr const char* remedy = "See `sonde doctor --help`.";
  DoctorOptions options;
  const std::map<std::string, std::string*> valued = {
      {"--python", &options.python}, {"--device", &options.device}, {"--output", &options.output}};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    const std::string name = word.substr(0, word.find('='));
    if (word == "--gpu") {
      options.gpu = true;
    } else if (valued.contains(name) && name != word) {
      *valued.at(name) = word.substr(name.size() + 1);
    } else if (valued.contains(name) && i + 1 < arguments.size()) {
      *valued.at(name) = arguments[++i];
    } else if (word.starts_with('-')) {
      throw Error(ErrorCode::usage,
                  word + " is not an option of `sonde doctor`, or lacks its value", remedy);
    } else {
      options.libraries.push_back(word);
    }
  }
  if (!options.gpu && !(options.device.empty() && options.output.empty()))
    throw Error(ErrorCode::usage, "--device and --output go with --gpu", remedy);
  if (options.gpu && !options.libraries.empty())
    throw Error(ErrorCode::usage, "`sonde doctor --gpu` takes no library", remedy);
  constexpr std::array devices = {"", "auto", "cuda", "rocm", "cpu"};
  if (std::ranges::find(devices, options.device) == devices.end())
    throw Error(ErrorCode::usage, "--device must be auto, cuda, rocm or cpu", remedy);
  return options;
}

// The checks are in runtime/conformance, and drive this binary as a user would.
[[noreturn]] void run_conformance_checks(const DoctorOptions& options) {
  constexpr const char* start = R"(import sys
if sys.version_info < (3, 8):
    sys.exit("sonde: the checks need Python 3.8 or later. Choose one with --python.")
sys.path.append(sys.argv[1])
from conformance.doctor import main
main(*sys.argv[2:]))";
  const DeviceTools tools = find_device_tools(options.device.empty() ? "auto" : options.device);
  const std::string sonde = real_path("/proc/self/exe");
  const std::string python =
      resolve({.code = "pass", .python = options.python}, current_environment()).path;
  const std::string& compiler = tools.compiler.empty() ? sonde : tools.compiler;
  const std::string output = options.output.empty() ? "sonde-gpu-report.txt" : options.output;
  execl(python.c_str(), python.c_str(), "-I", "-B", "-c", start, support_folder().c_str(),
        sonde.c_str(), tools.device.c_str(), compiler.c_str(), tools.gdb.c_str(), output.c_str(),
        nullptr);
  throw system_error("cannot run " + python);
}

}  // namespace

int doctor(const std::vector<std::string>& arguments) {
  if (std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0)
    return write_all(STDOUT_FILENO, doctor_help) ? 0 : 1;
  const DoctorOptions options = read_doctor_options(arguments);
  if (options.gpu) run_conformance_checks(options);
  bool healthy = true;
  const auto check = [&](std::string_view subject, const std::function<Checkup()>& look) {
    Checkup finding{Verdict::failed};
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
  check("python", [&] { return Checkup{Verdict::ok, Trial().run(options.python)}; });
  check("cores", check_cores);
  check("cuda", check_cuda);
  check("rocm", check_rocm);
  for (const std::string& path : options.libraries)
    check("library", [&] { return check_library(path); });
  return healthy ? 0 : 1;
}

}  // namespace sonde::cli
