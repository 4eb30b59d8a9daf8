#include "check/modules.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

#include "engine/locked.h"
#include "engine/options.h"

namespace sonde_cpu::modules {
namespace {

using module_abi::Access;
using module_abi::call_size;
using module_abi::Module;
using module_abi::Point;
using module_abi::Variable;

constexpr std::uint8_t call_opcode = 0xe8;
constexpr std::uint16_t jump_past_call = 0x03eb;

std::span<const Point> points_of(const Module& module) {
  return {module.points.as<const Point>(), module.points_end.as<const Point>()};
}

std::uint64_t address_of(const Point* point) {
  return reinterpret_cast<std::uint64_t>(point->return_address.as<void>());
}

struct Entry {
  const Module* module;
  bool is_on = false;
  std::vector<const Point*> by_address{};  // filled at the first search

  const std::vector<const Point*>& sorted() {
    if (!by_address.empty()) return by_address;
    for (const Point& point : points_of(*module)) {
      if (point.return_address.distance != 0) by_address.push_back(&point);
    }
    std::ranges::sort(by_address, {}, address_of);
    return by_address;
  }

  Place place_of(std::uint64_t address) {
    const auto found = std::ranges::lower_bound(sorted(), address, {}, address_of);
    if (found == by_address.end() || address_of(*found) != address || (*found)->line == 0)
      return {};
    return {(*found)->file.as<const char>(), (*found)->line};
  }
};

struct Loaded : std::vector<Entry> {};
std::atomic<std::uint64_t> changes = 1;

// Another thread may be running this code, so it jumps over each call until that is whole.
void write_call(std::uint8_t* at, const std::uint8_t* target) {
  std::array<std::uint8_t, call_size> call = {call_opcode};
  const auto distance = static_cast<std::int32_t>(target - (at + call_size));
  std::memcpy(&call[1], &distance, sizeof distance);
  std::memcpy(at, &jump_past_call, 2);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  std::memcpy(at + 2, &call[2], call_size - 2);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  std::memcpy(at, call.data(), 2);
}

void turn_on(Entry& entry) {
  if (std::exchange(entry.is_on, true) || entry.sorted().empty()) return;
  const std::uint64_t first = address_of(entry.by_address.front()) - call_size;
  auto* const first_page = reinterpret_cast<char*>(first - first % sysconf(_SC_PAGESIZE));
  const std::size_t length = entry.by_address.back()->return_address.as<char>() - first_page;
  if (mprotect(first_page, length, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
    std::perror("sonde: checking needs to write to the program's code, which this system forbids");
    std::abort();
  }
  for (const Point* point : entry.by_address) {
    if (point->access == Access::call) continue;
    const auto& stub = point->access == Access::after_write ? entry.module->after_write_stub
                                                            : entry.module->check_stub;
    write_call(point->return_address.as<std::uint8_t>() - call_size, stub.as<std::uint8_t>());
  }
  mprotect(first_page, length, PROT_READ | PROT_EXEC);
}

}  // namespace

std::uint64_t generation() {
  return changes;
}

void turn_checks_on() {
  const Locked<Loaded> loaded;
  for (Entry& entry : *loaded) turn_on(entry);
}

std::vector<const Variable*> variables() {
  std::vector<const Variable*> all;
  const Locked<Loaded> loaded;
  for (const Entry& entry : *loaded) {
    for (const Variable& variable : std::span(entry.module->variables.as<const Variable>(),
                                              entry.module->variables_end.as<const Variable>())) {
      if (variable.size != 0) all.push_back(&variable);
    }
  }
  return all;
}

Place place_of(std::uint64_t return_address) {
  const Locked<Loaded> loaded;
  for (Entry& entry : *loaded) {
    if (const Place place = entry.place_of(return_address); place.file != nullptr) return place;
  }
  return {};
}

Place place_of_site(std::uint32_t site) {
  const Locked<Loaded> loaded;
  for (Entry& entry : *loaded) {
    const auto near = reinterpret_cast<std::uint64_t>(entry.module);
    const auto distance = static_cast<std::int32_t>(site - static_cast<std::uint32_t>(near));
    if (const Place place = entry.place_of(near + distance); place.file != nullptr) return place;
  }
  return {};
}

bool holds_code(std::uint64_t address) {
  const Locked<Loaded> loaded;
  return std::ranges::any_of(*loaded, [&](Entry& entry) {
    return !entry.sorted().empty() && address_of(entry.by_address.front()) <= address &&
           address <= address_of(entry.by_address.back());
  });
}

extern "C" void sonde_cpu_add_module_2(const Module* module) {
  const bool is_checking = options().check;
  const Locked<Loaded> loaded;
  loaded->push_back({module});
  if (is_checking) turn_on(loaded->back());
  ++changes;
}

extern "C" void sonde_cpu_remove_module_2(const Module* module) {
  const Locked<Loaded> loaded;
  std::erase_if(static_cast<std::vector<Entry>&>(*loaded),
                [&](const Entry& entry) { return entry.module == module; });
  ++changes;
}

// A module with tables of another layout would pass every check unseen.
extern "C" void sonde_cpu_add_module(const void* /*module*/) {
  if (!options().check) return;
  std::fputs("sonde: --check can't read a module that an earlier `sonde cc` built. Rebuild it.\n",
             stderr);
  std::_Exit(2);
}

extern "C" void sonde_cpu_remove_module(const void* /*module*/) {}

}  // namespace sonde_cpu::modules
