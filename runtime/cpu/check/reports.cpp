// Puts a finding into words, and stops the guilty thread.
#include "check/reports.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "check/arena.h"
#include "check/checker.h"
#include "check/modules.h"
#include "engine/block.h"
#include "engine/debugger.h"
#include "engine/text.h"
#include "sonde_cpu/memory_names.h"

namespace sonde_cpu {
namespace {

constexpr int deepest_library_call = 16;

std::size_t (*describe_tensor)(const void* start, char* text, std::size_t capacity) = nullptr;

// The innermost line of the user's own. Checked code has frame pointers.
Place guilty_line(const Registers& registers) {
  Place place = modules::place_of(registers.return_address);
  const auto* frame = reinterpret_cast<const std::uint64_t*>(registers.rbp);
  for (int depth = 0; place.file == nullptr && depth < deepest_library_call; ++depth) {
    place = modules::place_of(frame[1]);
    const auto* caller = reinterpret_cast<const std::uint64_t*>(frame[0]);
    if (caller <= frame ||
        caller - frame > static_cast<std::ptrdiff_t>(limits::local_bytes / sizeof *frame))
      break;
    frame = caller;
  }
  return place;
}

std::string bytes(std::uint64_t count) {
  return format("%lu byte%s", count, count == 1 ? "" : "s");
}

std::string describe_memory(const Finding& finding) {
  const std::string size = bytes(finding.size);
  if (const arena::Region* region = arena::region_at(finding.start); region && region->is_array)
    return format("the NumPy array at %#lx (%s)", finding.start, size.c_str());
  if (finding.variable == nullptr)
    return format("the allocation of %s at %#lx", size.c_str(), finding.start);
  if (*finding.variable == '\0') return format("dynamic shared memory (%s)", size.c_str());
  return format("%s`%s` (%s)", finding.is_shared ? "shared " : "", finding.variable, size.c_str());
}

// "write of 4 bytes at offset 64 of shared `tile` (64 bytes)"
std::string describe_access(const Finding& finding) {
  const Access& access = finding.access;
  const char* verb = access.writes ? "write" : "read";
  const std::string what =
      format("%s of %s", access.is_atomic ? "atomic update" : verb, bytes(access.size).c_str());
  if (finding.start == 0)
    return format("%s at %#lx, in no allocation", what.c_str(), access.address);
  std::array<char, 200> tensor{};
  const auto* start = reinterpret_cast<const void*>(finding.start);
  if (const auto element = static_cast<long>(
          describe_tensor != nullptr ? describe_tensor(start, tensor.data(), tensor.size()) : 0)) {
    // The debugger puts a variable's name in place of "the tensor at ADDRESS".
    const auto offset = static_cast<long>(access.address - finding.start);
    const long index = (offset < 0 ? offset - element + 1 : offset) / element;
    return format("%s of element %ld of the tensor at %#lx (%s)",
                  access.is_atomic ? "atomic update" : verb, index, finding.start, tensor.data());
  }
  return format("%s at offset %ld of %s", what.c_str(),
                static_cast<long>(access.address - finding.start),
                describe_memory(finding).c_str());
}

std::string describe_race(const Finding& finding, const abi::Worker& worker, Place place) {
  Place other = modules::place_of(finding.other.return_address);
  if (other.file == nullptr) other = modules::place_of(finding.other.caller);
  const auto thread = [&](int linear) {
    return describe(coordinates(linear, worker.launch.block));
  };
  return format(
      "race on shared memory: %s by thread %s at %s, and a %s by thread %s at %s, with no barrier "
      "between",
      describe_access(finding).c_str(), thread(worker.current).c_str(), describe(place).c_str(),
      finding.other.wrote ? "write" : "read", thread(finding.other.thread).c_str(),
      describe(other).c_str());
}

std::string describe_misalignment(Finding finding) {
  const std::uint64_t alignment = finding.access.alignment_mask + 1;
  // The host moves a float4 in two halves.
  finding.access.size = std::max(finding.access.size, alignment);
  return format("misaligned address: %s, through a type that must be aligned to %s",
                describe_access(finding).c_str(), bytes(alignment).c_str());
}

std::string describe_finding(const Finding& finding) {
  switch (finding.kind) {
    case Finding::Kind::misaligned:
      return describe_misalignment(finding);
    case Finding::Kind::freed:
      return "use after free: " + describe_access(finding);
    case Finding::Kind::unwritten:
      return "uninitialised memory: " + describe_access(finding) + ", which was never written";
    case Finding::Kind::host:
      return "host code touches device memory: " + describe_access(finding);
    default:
      return "out of bounds: " + describe_access(finding);
  }
}

}  // namespace

extern "C" void sonde_cpu_name_memory(size_t (*describe)(const void*, char*, size_t)) {
  describe_tensor = describe;
}

extern "C" void sonde_cpu_report_finding(const Registers& registers, const void* /*vectors*/,
                                         const Finding& finding) {
  const Place place = guilty_line(registers);
  if (Block* block = sonde_cpu_running) {
    const bool is_race = finding.kind == Finding::Kind::race;
    block->fault(
        {is_race ? cudaErrorLaunchFailure : cudaErrorIllegalAddress,
         is_race ? describe_race(finding, block->view(), place) : describe_finding(finding),
         place});
  }
  // A debugger is calling a function at a kernel's stop.
  if (Block* block = Block::if_any_on_this_thread(); block != nullptr && block->view().active != 0)
    return;

  report_host_fault(describe_finding(finding), place);
}

void check_copy_of_array(const arena::Region& array, std::uint64_t start, std::uint64_t size,
                         bool writes) {
  if (!array.is_freed && array.holds(start, size)) return;
  // The report is of the part that is outside.
  const std::uint64_t inside =
      !array.is_freed && array.holds(start, 1) ? array.start + array.size - start : 0;
  report_host_fault(
      describe_finding({.kind = array.is_freed ? Finding::Kind::freed : Finding::Kind::outside,
                        .access = {start + inside, size - inside, !writes, writes},
                        .start = array.start,
                        .size = array.size}),
      {});
}

void report_host_fault(const std::string& description, Place place) {
  if (!debugger::raise({.kind = abi::EventKind::fault,
                        .description = reinterpret_cast<std::uint64_t>(description.c_str())})) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s\n", place.file != nullptr ? describe(place).c_str() : "sonde",
                 description.c_str());
  }
  std::abort();
}

}  // namespace sonde_cpu
