// How a report reaches the debugger, or else the user.
#pragma once

#include <string>

#include "check_kinds.h"
#include "debug_abi.h"
#include "replay_abi.h"
#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {

struct Report {
  Check check = Check::none;
  std::string description;
  Place place{};  // the guilty line, if it is known
  Place other{};  // the line that it conflicts with
  bool is_warning = false;
  bool is_fatal = false;      // the launch can't go on
  bool is_nan = false;        // for `catch nan`, and no fault
  std::string identity{};     // tells reports apart that have no line
  abi::Watch other_access{};  // of a race within one launch
};

// Who is guilty. Without a kernel it is host code.
struct Culprit {
  const abi::Worker* worker = nullptr;
  int thread = 0;
  const char* kernel = nullptr;
};

// Whether its kind is being checked, and it has not been made yet for this line and this kernel.
// Under pytest each test starts afresh.
bool is_news(const Report& report, const char* kernel);

// Returns if the program is to go on. Without `tells_debugger` it only prints.
void deliver(const Report& report, const Culprit& culprit, bool tells_debugger = true);

// Delivers it if it is news.
void report_on_host(const Report& report);

// Under --check and pytest, a fault fails only its own test, so the device has to stay usable.
bool is_in_test();

// Tells pytest of the reports so far. For the launching thread, once its launch has ended.
void finish_reports();

}  // namespace sonde_cpu
