// Finds the memory that an access touches, and checks it against all that is known of that memory.
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "api/allocations.h"
#include "check/checker.h"
#include "check/host.h"
#include "check/modules.h"
#include "check/poison.h"
#include "engine/block.h"
#include "engine/options.h"
#include "engine/text.h"

namespace sonde_cpu {
namespace {

constexpr std::uint64_t page_size = 4096;

// A module's own data: constants, tables of virtual functions, static and thread-local variables.
enum class ModuleData : std::uint8_t { none, fixed, writable };

ModuleData module_data_at(std::uint64_t address) {
  struct Search {
    std::uint64_t address;
    ModuleData found = ModuleData::none;
  } search = {address};
  const auto visit = [](dl_phdr_info* module, std::size_t, void* argument) {
    auto& state = *static_cast<Search*>(argument);
    for (const auto& part : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      const bool is_tls = part.p_type == PT_TLS;
      const std::uint64_t start = is_tls ? reinterpret_cast<std::uint64_t>(module->dlpi_tls_data)
                                         : module->dlpi_addr + part.p_vaddr;
      if (state.address - start >= part.p_memsz || state.found == ModuleData::fixed) continue;
      state.found = is_tls || (part.p_flags & PF_W) == 0 ? ModuleData::fixed : ModuleData::writable;
    }
    return state.found != ModuleData::none ? 1 : 0;
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

Report misaligned(Access access, const Memory& memory) {
  const std::uint64_t alignment = access.alignment_mask + 1;
  // The host moves a float4 in two halves.
  access.size = std::max(access.size, alignment);
  return {Check::alignment,
          format("misaligned address: %s, through a type that must be aligned to %s",
                 describe(access, memory).c_str(), describe_bytes(alignment).c_str())};
}

Report pageable(const std::string& what, const char* remedy) {
  return {Check::host_pointer, format("host pointer in a kernel: %s, which is in the host's "
                                      "pageable memory. %s",
                                      what.c_str(), remedy)};
}

bool is_in_chain(std::uint64_t frame, std::uint64_t wanted) {
  while (frame < wanted) {
    const std::uint64_t caller = *reinterpret_cast<const std::uint64_t*>(frame);
    if (caller <= frame) return false;
    frame = caller;
  }
  return frame == wanted;
}

}  // namespace

void Checker::list_variables() {
  variables_.clear();
  user_sites_ = {};
  for (const module_abi::Variable* variable : modules::variables()) {
    const auto start = reinterpret_cast<std::uint64_t>(variable->locate.as<char*()>()());
    const auto kind = variable->is_shared != 0 ? Memory::Kind::shared : Memory::Kind::variable;
    variables_.push_back({{start - variable->margin, start + variable->size + variable->margin},
                          {kind, start, variable->size, variable->name.as<const char>()},
                          std::make_unique<Histories>()});
  }
  // Each file that instantiates a template lists its variables.
  const auto start_of = [](const Variable& variable) { return variable.memory.start; };
  std::ranges::sort(variables_, {}, start_of);
  const auto same = [&](const Variable& a, const Variable& b) {
    return start_of(a) == start_of(b);
  };
  variables_.erase(std::unique(variables_.begin(), variables_.end(), same), variables_.end());
}

Checker::Variable* Checker::variable_near(std::uint64_t address) {
  if (dynamic_.with_margins.holds(address)) return &dynamic_;
  const auto found = std::ranges::upper_bound(
      variables_, address, {}, [](const Variable& each) { return each.with_margins.end; });
  return found != variables_.end() && found->with_margins.holds(address) ? &*found : nullptr;
}

Memory Checker::memory_at(std::uint64_t address) {
  const Variable* variable = variable_near(address);
  return variable != nullptr ? variable->memory : Memory::of(arena::region_at(address));
}

void Checker::report(Report report) {
  report.place = place_;
  block_.report_and_go_on(report);
}

void Checker::inspect(const Point& point, const CallRegisters& registers) {
  place_ = guilty_line(point, registers);
  if (point.access == module_abi::Access::after_write) return inspect_finished_write();
  for_each_access(point, registers, [&](const Access& access) {
    if (block_.stack_end() - access.address <= Stacks::size) {
      inspect_on_stack(point, access, registers);
    } else {
      inspect(point, access, registers);
    }
    return true;
  });
}

void Checker::inspect(const Point& point, const Access& access, const CallRegisters& registers) {
  Located located = locate(point, access);
  Window& window = located.window;
  window.point = &point;
  window.launch = first_serial_;
  window.writes = access.writes;
  if (access.fits(window.start, window.size)) keep(window, access.address);
  if (window.space == Space::unchecked) return;
  if ((access.address & access.alignment_mask) != 0) report(misaligned(access, located.memory));
  check_races(point, access, located);
  if (access.reads && options().wants(Check::uninitialised) && is_unwritten(access, window))
    read_unwritten(access, located.memory);
  if (access.has(module_abi::is_atomic | module_abi::is_volatile)) synchronise(access);
  note_lock(access, registers);
  remember_all(window, access, static_cast<std::uint32_t>(user_sites_.find(point, registers)));
  if (access.writes) watch(point, access, window.space);
}

void Checker::inspect_on_stack(const Point& point, const Access& access,
                               const CallRegisters& registers) {
  std::uint64_t base = registers.rbp;
  const module_abi::Local* local = nullptr;
  if (point.local.distance != 0) {
    local = point.local.as<const module_abi::Local>();
  } else if (access.has(module_abi::is_indexed)) {
    local = overrun_array(access.address, base);
    if (local != nullptr && !is_in_chain(registers.rbp, base)) local = nullptr;
  }
  Memory memory = {Memory::Kind::local};
  if (local != nullptr)
    memory = {Memory::Kind::local, base + local->offset, local->size, local->name.as<const char>()};
  if (local != nullptr && !access.fits(memory.start, memory.size)) {
    report(out_of_bounds(access, memory));
    if (!access.writes || access.size > write_.before.size()) return;
    write_ = {.point = &point, .access = access, .keeps_bytes = true, .is_undone = true};
    std::memcpy(write_.before.data(), reinterpret_cast<const void*>(access.address), access.size);
    sonde_cpu_watches_write = 1;
    return;
  }
  if (access.reads && point.line != 0 && access.size >= word_size &&
      options().wants(Check::uninitialised) && poison::fills(access.address, access.size))
    read_unwritten(access, memory);
  if (access.writes) watch(point, access, Space::stack);
}

// The window is empty after a fault, so that the next access is inspected too.
Checker::Located Checker::locate(const Point& point, const Access& access) {
  arena::Region* region = arena::region_at(access.address);
  Variable* variable = variable_near(access.address);
  if (variable == nullptr && !arena::holds(access.address)) {
    // The headers' own accesses are to the runtime's data, or to other threads' stacks.
    const bool is_users = point.line != 0 || point.has(module_abi::is_atomic);
    return locate_outside(access, is_users);
  }
  Located located = {memory_at(access.address)};
  const Memory& memory = located.memory;
  if (region != nullptr && region->is_freed) {
    report(used_after_free(access, memory));
    return located;
  }
  if (!access.fits(memory.start, memory.size)) {
    report(out_of_bounds(access, memory));
    return located;
  }
  located.window = {.start = memory.start, .size = memory.size};
  if (memory.kind == Memory::Kind::shared) {
    if (!variable->histories->reserve(memory.start, memory.size)) return located;
    located.window.history = variable->histories->at(memory.start);
    located.window.space = Space::shared;
    return located;
  }
  if (region == nullptr) {
    open_global(located, access,
                Shadow::of_outside_memory({memory.start, memory.start + memory.size}));
    return located;
  }
  if (region->is_pageable && !allocation_at(reinterpret_cast<const void*>(access.address))) {
    report(pageable(describe(access, memory),
                    region->is_array ? "Copy it to the device first" : "Is a .cuda() missing?"));
  }
  located.window.may_be_unwritten = region->tracks_writes;
  check_tensor(located, access);
  open_global(located, access, region->shadow);
  return located;
}

void Checker::open_global(Located& located, const Access& access, Shadow& shadow) {
  Window& window = located.window;
  const order::Work& work = *launch_->work;
  Extent clear = {window.start, window.start + window.size};
  if (const auto hazard = shadow.hazard_in_spans(access.extent(), access.writes, &work, &clear))
    report(stream_hazard(access, located.memory, order::describe(work), *hazard));
  const Histories* histories = shadow.histories_for(work, block_count_ * thread_count_);
  if (histories == nullptr) return;
  window.start = clear.start;
  window.size = clear.end - clear.start;
  window.history = histories->at(window.start);
  window.space = Space::global;
}

// Narrows the window to the view that the kernel was given, if all its pointers into this
// allocation are known to be views.
void Checker::check_tensor(Located& located, const Access& access) {
  const Memory& memory = located.memory;
  const std::vector<const PassedView*> views =
      launch_->views_into({memory.start, memory.start + memory.size});
  if (views.empty()) return;
  Extent covered = {access.address, access.address};
  // A wide access may lie across views that adjoin.
  for (bool grew = true; grew && covered.end < access.extent().end;) {
    grew = false;
    for (const PassedView* view : views) {
      const std::optional<Extent> run = view->run_at(covered.end);
      if (!run) continue;
      covered = {std::min(covered.start, run->start), run->end};
      grew = true;
    }
  }
  if (covered.end < access.extent().end) {
    report({Check::bounds, format("out of bounds: %s, outside the view that was passed (%s)",
                                  describe(access, memory).c_str(), views[0]->describe().c_str())});
    return;
  }
  located.window.start = std::max(covered.start, memory.start);
  located.window.size = std::min(covered.end, memory.start + memory.size) - located.window.start;
  if (std::ranges::all_of(views, [&](auto* view) { return view->type == views[0]->type; }))
    check_type(access, memory, *views[0]);
}

// Kernels move data through unsigned and vector types on purpose, so only a parameter's own type,
// or a float's or double's arithmetic, is held against the dtype.
void Checker::check_type(const Access& access, const Memory& memory, const PassedView& view) {
  ElementType used = launch_->type_at(access.address);
  const bool is_half = view.type == ElementType::float16 || view.type == ElementType::bfloat16;
  if (used == ElementType::other && access.has(module_abi::is_real) && !is_half)
    used = access.size == sizeof(float) ? ElementType::float32 : ElementType::float64;
  if (used == ElementType::other || view.type == ElementType::other || used == view.type ||
      (used == ElementType::int32 && is_half))
    return;
  report({Check::dtype, format("wrong dtype: %s, as %s, but the tensor that was passed is %s",
                               describe(access, memory).c_str(), name_of(used), view.type_name)});
}

Checker::Located Checker::locate_outside(const Access& access, bool is_users) {
  const auto* pointer = reinterpret_cast<const void*>(access.address);
  if (const std::optional<Allocation> known = allocation_at(pointer);
      known && known->kind == MemoryKind::registered && access.fits(known->start, known->size)) {
    Located located = {{Memory::Kind::allocation, known->start, known->size},
                       {.start = known->start, .size = known->size}};
    open_global(located, access,
                Shadow::of_outside_memory({known->start, known->start + known->size}));
    return located;
  }
  if (const std::optional<Extent> stack = block_.stack_around(access.address))
    return {.window = {.start = stack->start, .size = stack->end - stack->start}};
  const std::uint64_t page = access.address / page_size * page_size;
  const Located unchecked = {.window = {.start = page, .size = page_size + access.size}};
  if (msync(reinterpret_cast<void*>(page), page_size, MS_ASYNC) != 0) {
    block_.fault({cudaErrorIllegalAddress,
                  (page == 0 ? "null pointer access: " : "out of bounds: ") + describe(access, {}),
                  place_, Check::bounds});
  }
  // A launch with no arguments on record is one of the library's algorithms.
  if (place_.file == nullptr || launch_->argument_objects.empty() ||
      !options().wants(Check::host_pointer) ||
      std::ranges::any_of(launch_->argument_objects,
                          [&](const Extent& object) { return object.holds(access.address); }))
    return unchecked;
  const ModuleData data = module_data_at(access.address);
  const bool was_passed = launch_->is_near_argument(access.address);
  if (data == ModuleData::fixed || (!was_passed && (data == ModuleData::writable || !is_users)) ||
      (arena::layout.kernels_allocate && !launch_->is_argument(access.address)))
    return unchecked;
  report(pageable(format("%s of %s at %#lx", access.writes ? "write" : "read",
                         describe_bytes(access.size).c_str(), access.address),
                  "Use cudaMalloc, cudaMallocManaged or cudaMallocHost"));
  return unchecked;
}

void Checker::keep(const Window& window, std::uint64_t address) {
  const std::span slots(&windows_[slot_of(*window.point, address)], longest_probe);
  const auto free = std::ranges::find_if(slots, [&](const Window& slot) {
    return slot.launch != first_serial_ ||
           (slot.point == window.point && slot.start == window.start &&
            slot.writes == window.writes);
  });
  (free != slots.end() ? *free : slots.back()) = window;
}

}  // namespace sonde_cpu
