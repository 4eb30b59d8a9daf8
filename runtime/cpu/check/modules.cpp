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

// context.S reads it.
extern "C" {
std::uint64_t sonde_cpu_hooks_everything = 0;
}

namespace sonde_cpu::modules {
namespace {

using module_abi::Access;
using module_abi::call_size;
using module_abi::Module;
using module_abi::Pad;
using module_abi::Point;
using module_abi::Variable;

constexpr std::uint8_t call_opcode = 0xe8;
constexpr std::uint16_t jump_past_call = 0x03eb;

std::span<const Point> points_of(const Module& module) {
  return {module.points.as<const Point>(), module.points_end.as<const Point>()};
}

std::uint64_t return_address_of(const Point* point) {
  return reinterpret_cast<std::uint64_t>(point->return_address.as<void>());
}

// Which of a module's points call the runtime. Any of these may be wanted together.
struct Hooks {
  bool writes = false, checks = false, everything = false;

  friend bool operator==(const Hooks&, const Hooks&) = default;
  friend Hooks operator|(Hooks a, Hooks b) {
    return {a.writes || b.writes, a.checks || b.checks, a.everything || b.everything};
  }
};

bool is_hooked(Access access, Hooks hooks) {
  if (access == Access::call) return false;
  if (hooks.everything) return true;
  if (hooks.checks && access != Access::after_call && access != Access::new_frame) return true;
  return hooks.writes && ((access > Access::read && access <= Access::call_copy) ||
                          (access >= Access::new_frame && access <= Access::call_print));
}

struct Entry {
  const Module* module;
  Hooks lasting{};  // outside a replay
  Hooks hooks{};
  std::vector<const Pad*> pads{};            // by address, from the first replay on
  std::vector<std::uint8_t*> hooked_pads{};  // those that the debugger had not armed
  std::vector<const Point*> by_address{};    // filled at the first search

  const std::vector<const Point*>& sorted() {
    if (!by_address.empty()) return by_address;
    for (const Point& point : points_of(*module)) {
      if (point.return_address.distance != 0) by_address.push_back(&point);
    }
    std::ranges::sort(by_address, {}, return_address_of);
    return by_address;
  }

  Place place_of(std::uint64_t address) {
    const auto found = std::ranges::lower_bound(sorted(), address, {}, return_address_of);
    if (found == by_address.end() || return_address_of(*found) != address || (*found)->line == 0)
      return {};
    return {(*found)->file.as<const char>(), (*found)->line};
  }
};

struct Loaded : std::vector<Entry> {};
std::atomic<std::uint64_t> changes = 1;

using Code = std::array<std::uint8_t, call_size>;
constexpr Code check_prefixes = {0x66, 0x66, 0x66, 0x66, 0x66};
constexpr Code pad_no_op = {0x0f, 0x1f, 0x44, 0x00, 0x00};

Code call_from(const std::uint8_t* at, const module_abi::Relative& target) {
  Code call = {call_opcode};
  const auto distance = static_cast<std::int32_t>(target.as<std::uint8_t>() - (at + call_size));
  std::memcpy(&call[1], &distance, sizeof distance);
  return call;
}

// Another thread may be running this code, so it jumps over each instruction until that is whole.
void write_code(std::uint8_t* at, const Code& code) {
  std::memcpy(at, &jump_past_call, 2);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  std::memcpy(at + 2, &code[2], call_size - 2);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  std::memcpy(at, code.data(), 2);
}

std::uint8_t* code_of(const Pad* pad) {
  return pad->address.as<std::uint8_t>();
}

void list_pads(Entry& entry) {
  const Module& module = *entry.module;
  for (const Pad& pad : std::span(module.pads.as<const Pad>(), module.pads_end.as<const Pad>())) {
    if (pad.address.distance != 0) entry.pads.push_back(&pad);
  }
  std::ranges::sort(entry.pads, {}, code_of);
}

void hook_pads(Entry& entry, bool wanted) {
  for (std::uint8_t* pad : std::exchange(entry.hooked_pads, {})) write_code(pad, pad_no_op);
  if (!wanted) return;
  for (const Pad* pad : entry.pads) {
    std::uint8_t* const at = code_of(pad);
    if (*at != pad_no_op[0]) continue;
    write_code(at, call_from(at, entry.module->site_stub));
    entry.hooked_pads.push_back(at);
  }
}

// Returns false if the system forbids writing to code.
bool set_hooks(Entry& entry, Hooks hooks) {
  if (entry.hooks == hooks || entry.sorted().empty()) return true;
  if (hooks.everything && entry.pads.empty()) list_pads(entry);
  auto* first = entry.by_address.front()->return_address.as<std::uint8_t>() - call_size;
  auto* end = entry.by_address.back()->return_address.as<std::uint8_t>();
  if (!entry.pads.empty()) {
    first = std::min(first, code_of(entry.pads.front()));
    end = std::max(end, code_of(entry.pads.back()) + call_size);
  }
  first -= reinterpret_cast<std::uintptr_t>(first) % sysconf(_SC_PAGESIZE);
  if (mprotect(first, end - first, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
  for (const Point* point : entry.by_address) {
    const bool wanted = is_hooked(point->access, hooks);
    if (wanted == is_hooked(point->access, entry.hooks)) continue;
    auto* const at = point->return_address.as<std::uint8_t>() - call_size;
    const auto& stub = point->access == Access::after_write ? entry.module->after_write_stub
                                                            : entry.module->check_stub;
    write_code(at, wanted ? call_from(at, stub) : check_prefixes);
  }
  hook_pads(entry, hooks.everything);
  entry.hooks = hooks;
  mprotect(first, end - first, PROT_READ | PROT_EXEC);
  return true;
}

bool keep_hooked(Entry& entry, Hooks hooks) {
  entry.lasting = entry.lasting | hooks;
  return set_hooks(entry, entry.hooks | hooks);
}

void turn_on(Entry& entry) {
  if (keep_hooked(entry, {.checks = true})) return;
  std::perror("sonde: checking needs to write to the program's code, which this system forbids");
  std::abort();
}

}  // namespace

std::uint64_t generation() {
  return changes;
}

void turn_checks_on() {
  const Locked<Loaded> loaded;
  for (Entry& entry : *loaded) turn_on(entry);
}

bool hook_writes() {
  const Locked<Loaded> loaded;
  return std::ranges::all_of(*loaded,
                             [](Entry& entry) { return keep_hooked(entry, {.writes = true}); });
}

void hook_everything(bool wanted) {
  sonde_cpu_hooks_everything = wanted ? 1 : 0;
  const Locked<Loaded> loaded;
  for (Entry& entry : *loaded) set_hooks(entry, wanted ? Hooks{.everything = true} : entry.lasting);
}

std::uint64_t line_of_pad(std::uint64_t address) {
  auto* const code = reinterpret_cast<std::uint8_t*>(address);
  const Locked<Loaded> loaded;
  for (const Entry& entry : *loaded) {
    const auto found = std::ranges::lower_bound(entry.pads, code, {}, code_of);
    if (found != entry.pads.end() && code_of(*found) == code) return (*found)->line;
  }
  return 0;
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
    return !entry.sorted().empty() && return_address_of(entry.by_address.front()) <= address &&
           address <= return_address_of(entry.by_address.back());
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
