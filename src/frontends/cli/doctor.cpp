#include "frontends/cli/doctor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"
#include "config/program.h"
#include "session/checkup.h"
#include "session/session.h"

namespace sonde::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view doctor_help = R"(Usage: sonde doctor [--python PATH] [LIBRARY...]

Checks gdb, the interpreter, ptrace, core files, the GPU debuggers and each LIBRARY's debug
information, and tries a short real session. The status is 1 if a check has failed.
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
  check("python", [&] { return Checkup{Verdict::ok, Trial().run(python)}; });
  check("cores", check_cores);
  check("cuda", check_cuda);
  check("rocm", check_rocm);
  for (const std::string& path : libraries) check("library", [&] { return check_library(path); });
  return healthy ? 0 : 1;
}

}  // namespace sonde::cli
