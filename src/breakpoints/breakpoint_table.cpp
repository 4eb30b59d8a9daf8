#include "breakpoints/breakpoint_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "base/brackets.h"
#include "base/error.h"
#include "base/files.h"
#include "base/source_paths.h"
#include "base/text.h"

namespace sonde {
namespace {

bool hit_condition_holds(std::string_view condition, int hits) {
  condition = trim(condition);
  if (condition.empty()) return true;
  const std::string_view sign = condition.substr(0, condition.find_first_not_of("=<>%"));
  const std::int64_t count = parse_integer(trim(condition.substr(sign.size()))).value_or(-1);
  if (count >= 0) {
    if (sign.empty() || sign == "==" || sign == "=") return hits == count;
    if (sign == ">") return hits > count;
    if (sign == ">=") return hits >= count;
    if (sign == "<") return hits < count;
    if (sign == "<=") return hits <= count;
    if (sign == "%" && count > 0) return hits % count == 0;
  }
  throw Error(ErrorCode::usage, fmt::format("'{}' is not a hit count", condition),
              "Write a number, alone or after ==, >, >=, <, <= or %.");
}

// What is wrong in any language. The rest is found once the language is known.
void check_condition(std::string_view condition) {
  const std::string_view text = trim(condition);
  const bool cut_short = !text.empty() && contains("=<>!&|*/%^~,", text.substr(text.size() - 1));
  if (is_balanced(text) && !cut_short) return;
  throw Error(ErrorCode::usage,
              fmt::format("the condition '{}' {}", text,
                          cut_short ? "ends in an operator" : "has an unmatched bracket or quote"),
              "Write an expression in the language of the breakpoint's line.");
}

void check(const BreakpointRequest& request) {
  hit_condition_holds(request.hit_condition, 0);
  check_condition(request.condition);
}

Breakpoint unbound_breakpoint(BreakpointId id, const BreakpointRequest& request) {
  const bool needs_no_site = request.location.kind == Location::Kind::exception ||
                             request.location.kind == Location::Kind::kernel_launch ||
                             request.location.is_system_event();
  return {.id = id, .request = request, .ever_bound = needs_no_site};
}

bool is_native_source(std::string_view file) {
  constexpr std::array endings = {".c",  ".cc",  ".cpp", ".cxx", ".C",  ".h", ".hh", ".hpp",
                                  ".cu", ".cuh", ".hip", ".inl", ".rs", ".S", ".pyx"};
  return is_fortran_source(file) ||
         std::ranges::any_of(endings, [&](const char* end) { return file.ends_with(end); });
}

}  // namespace

bool may_be_python(const Location& location) {
  if (location.kind == Location::Kind::line) return !is_native_source(location.file);
  return location.kind == Location::Kind::function && !contains(location.name, "::");
}

bool may_be_native(const Location& location) {
  if (location.kind == Location::Kind::exception) {
    return location.caught == Caught::thrown || location.caught == Caught::panic;
  }
  if (location.kind == Location::Kind::gpu_error || location.is_system_event()) return false;
  if (location.kind == Location::Kind::line) return !location.file.ends_with(".py");
  return location.kind != Location::Kind::watch && !contains(location.name, ".");
}

const BreakpointTable::Entry& BreakpointTable::entry(BreakpointId id) const {
  const auto found = entries_.find(id);
  if (found != entries_.end()) return found->second;
  throw Error(ErrorCode::usage, fmt::format("there is no breakpoint {}", id),
              "`info breakpoints` lists them.");
}

BreakpointId BreakpointTable::add(const BreakpointRequest& request) {
  check(request);
  const BreakpointId id = ++last_id_;
  entries_[id].breakpoint = unbound_breakpoint(id, request);
  touch();
  return id;
}

void BreakpointTable::change(BreakpointId id, const BreakpointRequest& request) {
  const Location location = entry(id).breakpoint.request.location;
  check(request);
  entries_[id].breakpoint.request = request;
  entries_[id].breakpoint.request.location = location;
  touch();
}

void BreakpointTable::remove(BreakpointId id) {
  entries_.erase(entry(id).breakpoint.id);
  touch();
}

void BreakpointTable::retire(BreakpointId id) {
  remove(id);
  on_retire(id);
}

void BreakpointTable::note_undelivered(ProcessId process, bool is_undelivered) {
  undelivered_.erase(process);
  if (is_undelivered) undelivered_.insert(process);
}

std::string BreakpointTable::why_pending(const Entry& entry) const {
  const Location& location = entry.breakpoint.request.location;
  if (!entry.breakpoint.sites.empty() || location.kind == Location::Kind::kernel_launch) return {};
  if (location.kind == Location::Kind::exception || location.is_system_event()) return {};
  if (!entry.problem.empty()) return entry.problem;
  if (location.kind == Location::Kind::gpu_error) {
    return "It takes effect once the program loads the CPU device, or cuda-gdb or rocgdb traces "
           "it; see --device.";
  }
  if (location.kind == Location::Kind::address) return "No loaded code is at that address.";
  if (may_be_python(location) && !python_problem_.empty()) return python_problem_;
  if (may_be_python(location) && !undelivered_.empty())
    return "Python can't run where the program has stopped, so it binds when the program goes on.";
  const bool by_line = location.kind == Location::Kind::line;
  const std::string why =
      by_line ? fmt::format("No code from {} has been loaded.", location.file)
              : fmt::format("No function called {} has been loaded.", location.name);
  if (!may_be_native(location) || stripped_.empty()) {
    return why + (by_line
                      ? " Check the file's name, and that the program loads it."
                      : " Check its spelling; in a Python library, put its class or module first.");
  }
  std::vector<std::string_view> names;
  for (const std::string& path : stripped_) {
    if (names.size() < 4) names.push_back(base_name(path));
  }
  return fmt::format("{} {}{} {} built without -g: if the code is there, rebuild with -g.", why,
                     fmt::join(names, ", "), names.size() < stripped_.size() ? " and others" : "",
                     stripped_.size() == 1 ? "was" : "were");
}

Breakpoint BreakpointTable::get(BreakpointId id) const {
  Breakpoint breakpoint = entry(id).breakpoint;
  breakpoint.why_pending = why_pending(entry(id));
  return breakpoint;
}

std::vector<Breakpoint> BreakpointTable::all() const {
  std::vector<Breakpoint> breakpoints;
  for (const auto& [id, each] : entries_) breakpoints.push_back(get(id));
  return breakpoints;
}

std::vector<std::reference_wrapper<const Breakpoint>> BreakpointTable::listed() const {
  std::vector<std::reference_wrapper<const Breakpoint>> breakpoints;
  breakpoints.reserve(entries_.size());
  for (const auto& [id, each] : entries_) breakpoints.emplace_back(each.breakpoint);
  return breakpoints;
}

const BreakpointRequest* BreakpointTable::enabled(BreakpointId id) const {
  const auto found = entries_.find(id);
  if (found == entries_.end() || !found->second.breakpoint.request.enabled) return nullptr;
  return &found->second.breakpoint.request;
}

bool BreakpointTable::count_hit(BreakpointId id) {
  Breakpoint& breakpoint = entries_.at(id).breakpoint;
  breakpoint.ever_bound = true;
  return hit_condition_holds(breakpoint.request.hit_condition, ++breakpoint.hits);
}

void BreakpointTable::add_site(BreakpointId id, const Site& site) {
  if (!entries_.contains(id)) return;
  Breakpoint& breakpoint = entries_[id].breakpoint;
  const auto same = [&](const Site& other) {
    return std::tie(site.process, site.address, site.line, site.file) ==
           std::tie(other.process, other.address, other.line, other.file);
  };
  if (std::ranges::any_of(breakpoint.sites, same)) return;
  breakpoint.sites.push_back(site);
  breakpoint.ever_bound = true;
  on_change(id);
}

void BreakpointTable::remove_sites(const std::function<bool(BreakpointId, const Site&)>& unwanted) {
  for (auto& each : entries_) {
    const BreakpointId id = each.first;
    std::vector<Site>& sites = each.second.breakpoint.sites;
    if (std::erase_if(sites, [&](const Site& site) { return unwanted(id, site); }) > 0)
      on_change(id);
  }
}

void BreakpointTable::remove_sites_in(ProcessId process) {
  undelivered_.erase(process);
  remove_sites([&](BreakpointId, const Site& site) { return site.process == process; });
}

void BreakpointTable::inherit_sites(ProcessId parent, ProcessId child) {
  for (auto& [id, each] : entries_) {
    std::vector<Site>& sites = each.breakpoint.sites;
    for (std::size_t i = sites.size(); i-- > 0;) {
      if (sites[i].process != parent || sites[i].kind != FrameKind::python) continue;
      sites.emplace_back(Site(sites[i])).process = child;
    }
  }
}

void BreakpointTable::forget_run() {
  for (auto& [id, each] : entries_) {
    each = {.breakpoint = unbound_breakpoint(id, each.breakpoint.request)};
  }
  stripped_.clear();
  undelivered_.clear();
  python_problem_.clear();
}

void BreakpointTable::set_problem(BreakpointId id, const std::string& problem) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || std::exchange(found->second.problem, problem) == problem) return;
  if (found->second.breakpoint.sites.empty()) on_change(id);
}

}  // namespace sonde
