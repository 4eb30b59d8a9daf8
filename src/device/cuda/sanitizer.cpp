#include "device/cuda/sanitizer.h"

#include <sys/inotify.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace sonde {
namespace {

constexpr std::string_view report_prefix = "=========";
constexpr int report_patience_milliseconds = 3000;

bool is_of_no_fault(std::string_view text) {
  return text.starts_with("COMPUTE-SANITIZER") || text.starts_with("ERROR SUMMARY") ||
         text.starts_with("Target application");
}

}  // namespace

Sanitizer::Sanitizer(std::string path)
    : path_(std::move(path)), log_(memfd_create("compute-sanitizer", MFD_CLOEXEC)) {
  if (!log_) throw system_error("cannot make a file for compute-sanitizer's report");
}

std::string Sanitizer::log_path() const {
  return log_.path();
}

std::vector<std::string> Sanitizer::command_for(const std::string& program,
                                                const std::vector<std::string>& arguments) const {
  std::vector<std::string> words = {
      path_,
      "--log-file=" + log_path(),
      "--target-processes=all",
      "--error-exitcode=134",
      "--check-exit-code=no",
      "--require-cuda-init=no",
      "--launch-timeout=0",      // the program may stand at a breakpoint before it uses the GPU
      "--report-api-errors=no",  // frameworks probe the driver with calls that fail
      "--padding=256",           // or an overrun could land in the next allocation
      "--print-limit=1",
      program};
  words.insert(words.end(), arguments.begin() + 1, arguments.end());
  return words;
}

// A fault is a line and those that are indented under it, and a bare prefix ends it.
std::string Sanitizer::take_fault() {
  const std::string log = read_file(log_path()).value_or("");
  std::string fault;
  bool in_host_frames = false;
  for (std::size_t at = taken_, end = 0; (end = log.find('\n', at)) != std::string::npos;
       at = end + 1) {
    std::string_view line = std::string_view(log).substr(at, end - at);
    if (!line.starts_with(report_prefix)) continue;
    line = trim(line.substr(report_prefix.size()));
    if (!line.empty() && !is_of_no_fault(line)) {
      in_host_frames = in_host_frames || line.starts_with("Saved host backtrace");
      if (!in_host_frames) fault.append(fault.empty() ? "" : "\n  ").append(line);
    } else if (!fault.empty()) {
      taken_ = end + 1;
      return fault;
    }
  }
  return {};
}

std::string Sanitizer::await_fault() {
  const Descriptor changes(inotify_init1(IN_CLOEXEC));
  inotify_add_watch(changes.get(), log_path().c_str(), IN_MODIFY);
  std::array<char, 4096> events{};
  for (;;) {
    std::string fault = take_fault();
    if (!fault.empty()) return fault;
    if (!wait_readable(changes.get(), report_patience_milliseconds) ||
        read(changes.get(), events.data(), events.size()) <= 0) {
      return take_fault();
    }
  }
}

}  // namespace sonde
