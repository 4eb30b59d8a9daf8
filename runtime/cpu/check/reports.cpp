#include "check/reports.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <set>
#include <utility>
#include <vector>

#include "check/python.h"
#include "engine/debugger.h"
#include "engine/grid.h"
#include "engine/locked.h"
#include "engine/options.h"
#include "engine/text.h"
#include "replay/launches.h"

namespace sonde_cpu {
namespace {

constexpr const char* test_variable = "PYTEST_CURRENT_TEST";

struct Reported {
  std::set<std::string> keys;
  std::vector<std::string> keys_of_launch;
  std::vector<std::string> for_test;
};

// Such as "test_ops.py::test_sum (call)". Null outside a test, and in a process that a test starts.
const char* running_test() {
  static const auto* const inherited = [] {
    const std::string start = std::string(test_variable) + "=";
    std::ifstream first_environment("/proc/self/environ");
    std::string entry;
    while (std::getline(first_environment, entry, '\0') && !entry.starts_with(start)) {
    }
    return new std::string(entry.starts_with(start) ? entry.substr(start.size()) : "");
  }();
  const char* test = std::getenv(test_variable);
  return options().check && test != nullptr && *inherited != test ? test : nullptr;
}

std::string key_of(const Report& report, Place place, const char* kernel) {
  const char* test = running_test();
  return format("%d %d %s %s %s", static_cast<int>(report.check), report.is_warning ? 1 : 0,
                describe(place).c_str(), kernel != nullptr ? kernel : "",
                test != nullptr ? test : "") +
         (place.file == nullptr ? report.identity : "");
}

std::string one_line(const Report& report, const Culprit& culprit) {
  std::string text = report.place.file != nullptr ? describe(report.place) : "sonde";
  text += report.is_warning ? ": warning: " : ": ";
  if (const abi::Worker* worker = culprit.worker) {
    text +=
        format("kernel %s, block %s thread %s: ", culprit.kernel, describe(worker->block).c_str(),
               describe(coordinates(culprit.thread, worker->launch.block)).c_str());
  }
  return text + report.description;
}

std::uint64_t address_of(const void* pointer) {
  return reinterpret_cast<std::uint64_t>(pointer);
}

}  // namespace

bool is_news(const Report& report, const char* kernel) {
  if (replay::is_replaying()) return false;
  if (report.is_fatal || report.is_nan) return true;
  if (options().check && !options().wants(report.check)) return false;
  const std::string key = key_of(report, report.place, kernel);
  return !Locked<Reported>()->keys.contains(key);
}

void deliver(const Report& report, const Culprit& culprit, bool tells_debugger) {
  const std::string key = key_of(report, report.place, culprit.kernel);
  if (!Locked<Reported>()->keys.insert(key).second && !report.is_fatal && !report.is_nan) return;
  const char* test = running_test();
  abi::Event event = {.kind = report.is_warning ? abi::EventKind::warning : abi::EventKind::fault,
                      .thread = static_cast<std::uint32_t>(culprit.thread),
                      .worker = address_of(culprit.worker),
                      .description = address_of(report.description.c_str()),
                      .report = {.check = report.check,
                                 .is_fatal = report.is_fatal ? 1U : 0U,
                                 .place = {address_of(report.place.file), report.place.line},
                                 .other = {address_of(report.other.file), report.other.line},
                                 .kernel = address_of(culprit.kernel),
                                 .test = address_of(test)}};
  if (report.is_nan) event.kind = abi::EventKind::nan;
  const bool was_taken = tells_debugger && debugger::raise(event);
  const abi::Answer answer = debugger::fresh(event.report.answer);
  if (answer == abi::Answer::suppressed_for_launch)
    Locked<Reported>()->keys_of_launch.push_back(key);
  if (report.is_nan || answer > abi::Answer::shown) return;
  // A race is the same whichever of its lines comes second.
  if (report.check == Check::race) {
    const std::string other = key_of(report, report.other, culprit.kernel);
    Locked<Reported>()->keys.insert(other);
  }
  const bool was_seen = report.is_warning ? answer == abi::Answer::shown : was_taken;
  const std::string line = one_line(report, culprit);
  if (!was_seen) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s\n", line.c_str());
  }
  if (report.is_warning) return;
  if (test != nullptr) {
    Locked<Reported>()->for_test.push_back(line);
  } else if (!was_seen && options().check) {
    // A program that ignores error codes must not pass a check.
    std::abort();
  }
}

void report_on_host(const Report& report) {
  if (!is_news(report, nullptr)) return;
  deliver(report, {});
  finish_reports();
}

bool is_in_test() {
  return running_test() != nullptr;
}

void finish_reports() {
  if (!options().check || sonde_cpu_on_device()) return;
  {
    const Locked<Reported> reported;
    for (const std::string& key : std::exchange(reported->keys_of_launch, {}))
      reported->keys.erase(key);
  }
  const std::vector<std::string> lines = std::exchange(Locked<Reported>()->for_test, {});
  for (const std::string& line : lines) python::fail_test(line);
}

}  // namespace sonde_cpu
