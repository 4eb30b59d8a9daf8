#include "breakpoints/sites.h"

#include <algorithm>

#include "base/text.h"
#include "breakpoints/hipified.h"
#include "breakpoints/kernel_sites.h"
#include "breakpoints/kernel_strings.h"
#include "stack/kernel_stubs.h"

namespace sonde {

void Sites::search(const Breakpoint& breakpoint, const ModulePtr& module) {
  const Location& location = breakpoint.request.location;
  if (location.kind == Location::Kind::kernel_launch) {
    CpuRuntime* device = inferior_.cpu_runtime();
    const auto entry =
        device != nullptr && device->runtime() == module ? device->launch_entry() : std::nullopt;
    if (entry) bound_.emplace(*entry, Bound{breakpoint.id, module, {.site = {.address = *entry}}});
    return;
  }
  bind(breakpoint, location, module);
  if (!inferior_.user_code.may_be_users(*module) || is_python_line(location)) return;
  for (const Location& copy : hipified_copies(location, *module)) bind(breakpoint, copy, module);
}

void Sites::bind(const Breakpoint& breakpoint, const Location& location, const ModulePtr& module) {
  NativeMatches matches = find_in_module(location, *module, inferior_.user_code);
  if (!matches.problem.empty()) table_.set_problem(breakpoint.id, matches.problem);
  for (NativePlace& place : matches.places) {
    if (stands_for_device_code(location, *module, place.site)) continue;
    place.site.process = inferior_.id;
    if (inferior_.cpu_runtime() != nullptr && inferior_.cpu_runtime()->is_pad(place.site.address) &&
        is_kernel_code(*module, place.site.address)) {
      place.site.kind = FrameKind::device;
    }
    const auto [first, last] = bound_.equal_range(place.site.address);
    const auto same = [&](const auto& each) {
      return each.second.breakpoint == breakpoint.id && each.second.module == module;
    };
    if (std::any_of(first, last, same)) continue;
    bound_.emplace(place.site.address, Bound{breakpoint.id, module, place});
    table_.add_site(breakpoint.id, place.site);
  }
}

bool Sites::resolve() {
  auto breakpoints = table_.listed();
  std::erase_if(breakpoints, [&](const Breakpoint& each) {
    const Location& location = each.request.location;
    // Cython's functions have dotted names, and raise Python's exceptions.
    const bool may_be_cythons =
        location.kind == Location::Kind::function ||
        (location.kind == Location::Kind::exception && location.caught == Caught::raised);
    const bool may_bind = may_be_native(location) || may_be_cythons ||
                          (table_.binds_in_strings && is_python_line(location));
    return !may_bind || !location.holds_in(inferior_.rank_mark.rank);
  });
  if (breakpoints.empty() && bound_.empty()) return false;
  std::erase_if(searched_modules_, [&](const ModulePtr& module) {
    if (is_loaded(module)) return false;
    table_.remove_sites([&](BreakpointId, const Site& site) {
      return site.process == inferior_.id && module->contains(site.address);
    });
    return true;
  });
  auto unsearched = breakpoints;
  std::erase_if(unsearched,
                [&](const Breakpoint& each) { return searched_breakpoints_.contains(each.id); });
  for (const ModulePtr& module : inferior_.modules().all()) {
    const bool is_new = !searched_modules_.contains(module);
    for (const Breakpoint& breakpoint : is_new ? breakpoints : unsearched)
      search(breakpoint, module);
    if (!is_new) continue;
    searched_modules_.insert(module);
    const bool in_environment = contains(module->path(), "-packages/") ||
                                contains(module->path(), "/envs/") ||
                                contains(module->path(), "conda");
    if (inferior_.user_code.may_be_users(*module) && !in_environment &&
        !is_compiled_at_run_time(*module) && module->file() != nullptr &&
        !module->file()->has_debug_info()) {
      table_.note_library_without_debug_info(module->path());
    }
  }
  for (const Breakpoint& breakpoint : unsearched) searched_breakpoints_.insert(breakpoint.id);
  std::erase_if(bound_, [&](const auto& each) {
    return !each.second.planted && !is_loaded(each.second.module);
  });
  return std::ranges::any_of(bound_, [&](const auto& each) {
    return each.second.planted != is_wanted(each.second) || is_outdated(each.second);
  });
}

bool Sites::is_loaded(const ModulePtr& module) const {
  return inferior_.modules().at(module->start()) == module;
}

bool Sites::is_wanted(const Bound& bound) const {
  return table_.enabled(bound.breakpoint) != nullptr && is_loaded(bound.module);
}

bool Sites::is_outdated(const Bound& bound) const {
  const BreakpointRequest* request = table_.enabled(bound.breakpoint);
  return bound.planted && bound.on_pad && request != nullptr &&
         request->condition != bound.condition;
}

void Sites::lift(Bound& bound) {
  if (!std::exchange(bound.planted, false)) return;
  const Address address = bound.place.site.address;
  inferior_.backend->remove_breakpoint(bound.on_pad ? CpuRuntime::host_exit(address) : address);
  if (bound.on_pad && inferior_.cpu_runtime() != nullptr)
    inferior_.cpu_runtime()->disarm(address, bound.condition);
}

void Sites::plant() {
  for (auto& [address, bound] : bound_) {
    if (!is_wanted(bound) || is_outdated(bound)) lift(bound);
  }
  for (auto& [address, bound] : bound_) {
    if (bound.planted || !is_wanted(bound)) continue;
    bound.condition = table_.enabled(bound.breakpoint)->condition;
    // A line of a kernel's source may be run by host threads too, and those pass through the pad.
    bound.on_pad = inferior_.cpu_runtime() != nullptr &&
                   inferior_.cpu_runtime()->arm(*bound.module, address, bound.condition);
    inferior_.backend->add_breakpoint(bound.on_pad ? CpuRuntime::host_exit(address) : address);
    bound.planted = true;
  }
}

bool Sites::any_planted() const {
  return std::ranges::any_of(bound_, [](const auto& each) { return each.second.planted; });
}

bool Sites::any_unplanted() const {
  return std::ranges::any_of(
      bound_, [&](const auto& each) { return !each.second.planted && is_wanted(each.second); });
}

void Sites::lift_all() {
  for (auto& [address, bound] : bound_) lift(bound);
}

std::vector<Sites::Bound> Sites::of(BreakpointId breakpoint) const {
  std::vector<Bound> found;
  for (const auto& [address, bound] : bound_) {
    if (bound.breakpoint == breakpoint) found.push_back(bound);
  }
  return found;
}

std::vector<Sites::Bound> Sites::at(Address pc, bool with_pad_ahead) const {
  std::vector<Bound> found;
  const Address pad = pc - CpuRuntime::host_exit(0);
  for (auto each = bound_.lower_bound(pad); each != bound_.end() && each->first <= pc; ++each) {
    const Bound& bound = each->second;
    const bool is_here =
        each->first == pc ? !bound.on_pad || with_pad_ahead : each->first == pad && bound.on_pad;
    if (bound.planted && is_here) found.push_back(bound);
  }
  return found;
}

}  // namespace sonde
