#include "check/modules.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

#include "engine/locked.h"
#include "engine/options.h"

namespace sonde_cpu::modules {
namespace {

using module_abi::Module;
using module_abi::Point;
using module_abi::Variable;

constexpr std::uint8_t call_opcode = 0xe8;
constexpr int call_size = module_abi::check_size - module_abi::check_tail_size;

struct Loaded : std::vector<const Module*> {};
std::atomic<std::uint64_t> changes = 0;

std::span<const Point> points_of(const Module& module) {
  return {module.points.as<const Point>(), module.points_end.as<const Point>()};
}

// No code of the module has run yet, so no thread can see half a call.
void turn_checks_on(const Module& module) {
  std::vector<std::uint8_t*> checks;
  for (const Point& point : points_of(module)) {
    if (point.is_check != 0) checks.push_back(point.return_address.as<std::uint8_t>() - call_size);
  }
  if (checks.empty()) return;
  const auto [lowest, highest] = std::ranges::minmax(checks);
  std::uint8_t* const first_page =
      lowest - reinterpret_cast<std::uintptr_t>(lowest) % sysconf(_SC_PAGESIZE);
  const std::size_t length = highest + call_size - first_page;
  if (mprotect(first_page, length, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
    std::perror("sonde: checking needs to write to the program's code, which this system forbids");
    std::abort();
  }
  for (std::uint8_t* check : checks) {
    const auto distance =
        static_cast<std::int32_t>(module.check_stub.as<std::uint8_t>() - (check + call_size));
    *check = call_opcode;
    std::memcpy(check + 1, &distance, sizeof distance);
  }
  mprotect(first_page, length, PROT_READ | PROT_EXEC);
}

}  // namespace

std::uint64_t generation() {
  return changes;
}

std::vector<const Variable*> variables() {
  std::vector<const Variable*> all;
  const Locked<Loaded> loaded;
  for (const Module* module : *loaded) {
    for (const Variable& variable : std::span(module->variables.as<const Variable>(),
                                              module->variables_end.as<const Variable>())) {
      if (variable.size != 0) all.push_back(&variable);
    }
  }
  return all;
}

Place place_of(std::uint64_t return_address) {
  const Locked<Loaded> loaded;
  for (const Module* module : *loaded) {
    for (const Point& point : points_of(*module)) {
      if (point.line != 0 &&
          reinterpret_cast<std::uint64_t>(point.return_address.as<void>()) == return_address) {
        return {point.file.as<const char>(), point.line};
      }
    }
  }
  return {};
}

extern "C" void sonde_cpu_add_module(const Module* module) {
  if (!options().check) return;
  turn_checks_on(*module);
  Locked<Loaded>()->push_back(module);
  ++changes;
}

extern "C" void sonde_cpu_remove_module(const Module* module) {
  if (!options().check) return;
  const Locked<Loaded> loaded;
  std::erase(static_cast<std::vector<const Module*>&>(*loaded), module);
  ++changes;
}

}  // namespace sonde_cpu::modules
