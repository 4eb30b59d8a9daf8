#include "check/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <deque>
#include <map>
#include <vector>

#include "check/poison.h"
#include "engine/locked.h"
#include "engine/options.h"

namespace sonde_cpu::arena {

Layout layout;

namespace {

constexpr std::size_t granule = std::size_t{1} << granule_shift;
constexpr std::size_t largest_arena = std::size_t{1} << 41;
constexpr std::size_t smallest_arena = std::size_t{1} << 28;
// A freed span is used again only after this much, and this many, of its size have been freed
// since.
constexpr std::size_t quarantine_bytes = std::size_t{1} << 28;
constexpr std::size_t quarantine_count = 8;

struct Half {
  std::size_t used = 0;
  std::map<std::size_t, std::deque<Region*>> freed;  // by the size of the span
};

struct State {
  std::deque<Region> regions;
  std::array<Half, 2> halves;
  std::vector<Region*> exposed;
  std::map<Region*, int> closed;  // with the protection of each
  int openers = 0;
};

void* reserve(std::size_t size, int protection) {
  void* memory =
      mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, size, MADV_DONTDUMP);
  return memory;
}

// A limit on address space may allow only a small arena.
bool reserve_arena() {
  for (std::size_t size = largest_arena; size >= smallest_arena; size /= 2) {
    const std::size_t table_size = size / granule * sizeof(void*);
    const std::size_t total = size + table_size;
    auto* memory = static_cast<std::uint8_t*>(reserve(total, PROT_NONE));
    if (memory == nullptr) continue;
    if (mprotect(memory + size / 2, total - size / 2, PROT_READ | PROT_WRITE) != 0) {
      munmap(memory, total);
      continue;
    }
    layout.base = reinterpret_cast<std::uintptr_t>(memory);
    layout.regions = reinterpret_cast<Region**>(memory + size);
    __atomic_store_n(&layout.size, size, __ATOMIC_RELEASE);
    return true;
  }
  return false;
}

// An overrun by as much as the allocation's own size still lands in its span.
std::size_t span_for(std::size_t size) {
  return std::bit_ceil(2 * size + granule + 1);
}

void open(const Region& region) {
  mprotect(reinterpret_cast<void*>(region.start - granule / 2), span_for(region.size),
           PROT_READ | PROT_WRITE);
}

void protect_device_half(const State& state) {
  if (layout.size == 0) return;
  mprotect(reinterpret_cast<void*>(layout.base), state.halves[0].used,
           state.openers > 0 ? PROT_READ | PROT_WRITE : PROT_NONE);
  for (const Region* region : state.exposed) open(*region);
  for (const auto& [region, protection] : state.closed) {
    mprotect(reinterpret_cast<void*>(region->start), region->size,
             state.openers > 0 ? PROT_READ | PROT_WRITE : protection);
  }
}

Region* find_room(State& state, std::size_t span, bool device_only) {
  Half& half = state.halves[device_only ? 0 : 1];
  std::deque<Region*>& freed = half.freed[span];
  const bool is_full = span > layout.size / 2 - half.used;
  if (!freed.empty() &&
      (is_full || (freed.size() > quarantine_count && freed.size() * span > quarantine_bytes))) {
    Region* oldest = freed.front();
    freed.pop_front();
    return oldest;
  }
  if (is_full) return nullptr;
  const std::size_t offset = half.used + (device_only ? 0 : layout.size / 2);
  half.used += span;
  Region* region = &state.regions.emplace_back();
  region->start = layout.base + offset + granule / 2;
  std::fill_n(layout.regions + offset / granule, span / granule, region);
  madvise(reinterpret_cast<void*>(layout.base + offset), span, MADV_DODUMP);
  if (device_only) protect_device_half(state);
  return region;
}

}  // namespace

void* allocate(std::size_t size, bool device_only) {
  if (size > largest_arena) return nullptr;
  Region* region = nullptr;
  {
    const Locked<State> state;
    if (layout.size == 0 && !reserve_arena()) return nullptr;
    region = find_room(*state, span_for(size), device_only);
    if (region == nullptr) return nullptr;
    if (region->is_exposed) std::erase(state->exposed, region);
    region->size = size;
    region->is_freed = region->is_exposed = region->is_array = region->is_pageable =
        region->is_tensor = false;
    region->tracks_writes = device_only;
    region->home_stream.reset();
  }
  region->shadow.reset({region->start, region->start + size});
  auto* memory = reinterpret_cast<void*>(region->start);
  if (!device_only) return memory;
  const Opened opened;
  poison::fill_pages(memory, size);
  return memory;
}

void release(void* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  Region* region = region_at(address);
  const bool device_only = is_device_only(address);
  region->shadow.reset({});
  reopen(*region);
  const Locked<State> state;
  // A fresh mapping, because the old one may be of the poison.
  static_cast<void>(mmap(pointer, region->size,
                         !device_only || state->openers > 0 ? PROT_READ | PROT_WRITE : PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0));
  region->is_freed = true;
  if (region->is_exposed) std::erase(state->exposed, region);
  state->halves[device_only ? 0 : 1].freed[span_for(region->size)].push_back(region);
}

// After a partial write, the poison itself tells what is left.
void mark_written(const void* start, std::size_t size, const void* source) {
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  Region* region = region_at(address);
  if (region == nullptr || address != region->start || size != region->size) return;
  const Region* from = region_at(reinterpret_cast<std::uintptr_t>(source));
  if (from == nullptr || !from->tracks_writes) region->tracks_writes = false;
}

void expose(std::uintptr_t address) {
  Region* region = is_device_only(address) ? region_at(address) : nullptr;
  if (region == nullptr || region->is_exposed) return;
  const Locked<State> state;
  region->is_exposed = true;
  region->tracks_writes = false;
  state->exposed.push_back(region);
  open(*region);
}

void close(Region& region, bool allows_reads) {
  const Locked<State> state;
  region.is_closed = true;
  state->closed[&region] = allows_reads ? PROT_READ : PROT_NONE;
  protect_device_half(*state);
}

void reopen(Region& region) {
  if (!region.is_closed) return;
  const Locked<State> state;
  region.is_closed = false;
  state->closed.erase(&region);
  open(region);
}

void reopen_idle() {
  std::vector<Region*> idle;
  {
    const Locked<State> state;
    for (const auto& [region, protection] : state->closed) {
      if (!region->shadow.hazard_in_spans(region->shadow.extent(), true, nullptr))
        idle.push_back(region);
    }
  }
  for (Region* region : idle) reopen(*region);
}

void assume_all_written() {
  const Locked<State> state;
  for (Region& region : state->regions) region.tracks_writes = false;
}

Opened::Opened() {
  if (!options().check) return;
  const Locked<State> state;
  if (state->openers++ == 0) protect_device_half(*state);
}

Opened::~Opened() {
  if (!options().check) return;
  const Locked<State> state;
  if (--state->openers == 0) protect_device_half(*state);
}

}  // namespace sonde_cpu::arena
