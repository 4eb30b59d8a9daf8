#include "check/host.h"

#include <cstdlib>
#include <map>
#include <utility>

#include "check/origin.h"
#include "check/python.h"
#include "engine/locked.h"
#include "engine/options.h"
#include "engine/text.h"

namespace sonde_cpu {
namespace {

struct Allocated {
  std::size_t size;
  std::string file;  // the module may be gone by the end
  long line;
  std::string python_line;
};
struct Unfreed : std::map<const void*, Allocated> {};

void report_at(Report report, Place place) {
  report.place = place.file != nullptr ? place : users_line();
  report.identity = python::users_line();
  report_on_host(report);
}

void check_order(Extent extent, bool writes, const order::Work* now, Place place) {
  const Shadow* shadow = Shadow::at(extent.start);
  if (shadow == nullptr || shadow->is_idle() || !options().wants(Check::stream)) return;
  std::optional<Hazard> hazard = shadow->hazard_in_spans(extent, writes, now);
  if (!hazard) hazard = shadow->hazard_in_words(extent, writes, now);
  if (!hazard) return;
  std::string present = now != nullptr ? order::describe(*now) : "the host";
  if (const std::string origin = now != nullptr ? "" : find_origin(); !origin.empty())
    present += ", from " + origin;
  const Extent whole = shadow->extent();
  report_at(stream_hazard({hazard->address, extent.end - hazard->address, !writes, writes},
                          {Memory::Kind::allocation, whole.start, whole.end - whole.start}, present,
                          *hazard),
            place);
}

// After the program's own exit handlers and static destructors, which may free.
__attribute__((destructor)) void report_leaks() {
  if (!options().wants(Check::leak)) return;
  struct Total {
    std::size_t count = 0, bytes = 0;
  };
  std::map<std::tuple<std::string, long, std::string>, Total> by_origin;
  for (const auto& [start, each] : std::exchange(*Locked<Unfreed>(), {})) {
    Total& total = by_origin[{each.file, each.line, each.python_line}];
    total = {total.count + 1, total.bytes + each.size};
  }
  for (const auto& [origin, total] : by_origin) {
    const auto& [file, line, python_line] = origin;
    const Place place = {file.empty() ? nullptr : file.c_str(), line};
    const std::string from = python_line.empty() ? "" : " and " + python_line;
    report_on_host(
        {.check = Check::leak,
         .description = format("leak: %s in %zu allocation%s from %s%s, never freed",
                               describe_bytes(total.bytes).c_str(), total.count,
                               total.count == 1 ? "" : "s", describe(place).c_str(), from.c_str()),
         .place = place,
         .identity = python_line});
  }
}

}  // namespace

void check_host_access(const Access& access, Place place) {
  if (!arena::holds(access.address)) return;
  const arena::Region* region = arena::region_at(access.address);
  const Memory memory = Memory::of(region);
  if (arena::is_device_only(access.address) && (region == nullptr || !region->is_exposed)) {
    report_at({Check::host_access, "host code touches device memory: " + describe(access, memory)},
              place);
    arena::expose(access.address);
  } else if (region != nullptr && region->is_freed) {
    report_at(used_after_free(access, memory), place);
  } else if (!access.fits(memory.start, memory.size)) {
    report_at(out_of_bounds(access, memory), place);
  } else if (region->is_exposed || access.has(module_abi::is_atomic | module_abi::is_volatile)) {
    // Thrust's references wait for the device, and a host that polls a flag has seen it set.
    if (access.reads) order::host_waits_for_all();
  } else {
    check_order(access.extent(), access.writes, order::Callback::running(), place);
  }
}

bool reopen_after_fault(std::uint64_t address, bool writes) {
  arena::Region* region = arena::region_at(address);
  if (region == nullptr || !region->is_tensor) return false;
  arena::reopen(*region);
  check_order({address, address + 1}, writes, order::Callback::running(), {});
  return true;
}

void report_unchecked_host_access(std::uint64_t address) {
  report_on_host({.check = Check::host_access,
                  .description = "host code touches device memory",
                  .identity = std::to_string(address >> arena::granule_shift)});
  arena::expose(address);
}

void check_copy_of_array(const arena::Region& array, std::uint64_t start, std::uint64_t size,
                         bool writes) {
  if (!array.is_freed && array.holds(start, size)) return;
  // The report is of the part that is outside.
  const std::uint64_t inside =
      !array.is_freed && array.holds(start, 1) ? array.start + array.size - start : 0;
  const Access access = {start + inside, size - inside, !writes, writes};
  report_at((array.is_freed ? used_after_free : out_of_bounds)(access, Memory::of(&array)), {});
}

StreamWork::StreamWork(cudaStream_t stream, const char* what) {
  if (options().check && !sonde_cpu_on_device()) work_ = order::begin(stream, what, find_origin());
}

StreamWork::StreamWork(cudaStream_t stream, const char* what, std::string origin)
    : work_(order::begin(stream, what, std::move(origin))) {}

void StreamWork::uses(Extent extent, bool writes) const {
  Shadow* shadow = work_ ? Shadow::at(extent.start) : nullptr;
  if (shadow == nullptr) return;
  check_order(extent, writes, work_.get(), {});
  // The driver is done with pageable memory when its call returns.
  const arena::Region* region = arena::region_at(extent.start);
  if (region == nullptr || !region->is_pageable) shadow->add_span(extent, writes, *work_);
}

void report_refused_launch(const char* kernel, const std::string& limit) {
  const Place place = sonde_cpu_on_device() ? Place{} : users_line();
  report_on_host(
      {.check = Check::launch,
       .description = format("the launch of kernel %s was refused: %s", kernel, limit.c_str()),
       .place = place,
       .is_warning = !options().check,
       .identity = kernel});
}

void report_bad_free(const void* pointer) {
  const arena::Region* region = arena::region_at(reinterpret_cast<std::uint64_t>(pointer));
  if (region == nullptr || !region->is_freed || sonde_cpu_on_device()) return;
  report_at({.check = Check::lifetime,
             .description = format("second free of the allocation of %s at %#lx",
                                   describe_bytes(region->size).c_str(), region->start),
             .is_warning = true},
            {});
}

void watch_for_leak(const void* start, std::size_t size) {
  if (!options().wants(Check::leak) || sonde_cpu_on_device()) return;
  const Place place = users_line();
  Allocated allocated = {size, place.file != nullptr ? place.file : "", place.line,
                         python::users_line()};
  (*Locked<Unfreed>())[start] = std::move(allocated);
}

void forget_leak(const void* start) {
  if (options().wants(Check::leak)) Locked<Unfreed>()->erase(start);
}

}  // namespace sonde_cpu
