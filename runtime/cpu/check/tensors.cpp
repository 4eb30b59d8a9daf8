#include "check/tensors.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "check/arena.h"
#include "check/host.h"
#include "check/poison.h"
#include "check/python.h"
#include "engine/locked.h"
#include "engine/options.h"
#include "engine/signals.h"
#include "replay/writers.h"

namespace sonde_cpu {
namespace {

constexpr std::size_t most_views = 1024;
constexpr std::size_t most_freed_tensors = 64;

std::size_t (*describe_tensor)(const void* start, char* text, std::size_t capacity) = nullptr;
void (*view_of_tensor)(const void* tensor) = nullptr;

std::vector<PassedView>& passed_views() {
  static __thread std::vector<PassedView>* views;
  if (views == nullptr) views = new std::vector<PassedView>;
  return *views;
}

std::string list_of(std::span<const long> numbers) {
  std::string text;
  for (const long number : numbers) text += (text.empty() ? "" : ", ") + std::to_string(number);
  return "[" + text + "]";
}

arena::Region* region_of(const void* data) {
  return arena::region_at(reinterpret_cast<std::uint64_t>(data));
}

// A tensor that was freed while another stream than its own may still be using it.
struct FreedTensor {
  arena::Region* region;
  std::string origin;
};
struct InUseElsewhere : std::vector<FreedTensor> {};

// PyTorch's allocator rounds sizes up to these.
std::size_t blocks_of(std::size_t size) {
  return (size + 511) / 512;
}

Extent extent_of(const TensorUse& use) {
  const auto start = reinterpret_cast<std::uint64_t>(use.start);
  return {start, start + use.size};
}

}  // namespace

const char* name_of(ElementType type) {
  constexpr std::array names = {"bytes",   "float16", "bfloat16", "float32",
                                "float64", "int32",   "int64"};
  return names.at(static_cast<std::size_t>(type));
}

Extent PassedView::span() const {
  const auto start = reinterpret_cast<std::uint64_t>(data);
  std::uint64_t last = 0;
  for (int axis = 0; axis < dimensions; ++axis) last += (sizes[axis] - 1) * strides[axis];
  return {start, start + (last + 1) * element_size};
}

std::optional<Extent> PassedView::run_at(std::uint64_t address) const {
  if (!span().holds(address)) return std::nullopt;
  struct Axis {
    std::uint64_t stride, size;
  };
  std::array<Axis, most_dimensions> all{};
  std::size_t count = 0;
  for (int axis = 0; axis < dimensions; ++axis) {
    if (sizes[axis] > 1 && strides[axis] > 0)
      all[count++] = {strides[axis] * element_size, static_cast<std::uint64_t>(sizes[axis])};
  }
  std::span axes(all.data(), count);
  std::ranges::sort(axes, {}, &Axis::stride);
  // Inner axes that leave no holes make one run.
  std::uint64_t run = element_size;
  for (; !axes.empty() && axes[0].stride <= run; axes = axes.subspan(1))
    run += axes[0].stride * (axes[0].size - 1);
  std::uint64_t inner = run;
  for (const Axis& axis : axes) {
    // Axes that interleave, as after as_strided, are judged by the span alone.
    if (axis.stride < inner) return span();
    inner += axis.stride * (axis.size - 1);
  }
  std::uint64_t offset = address - span().start;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (offset / axis->stride >= axis->size) return std::nullopt;
    offset %= axis->stride;
  }
  if (offset >= run) return std::nullopt;
  return Extent{address - offset, address - offset + run};
}

std::string PassedView::describe() const {
  const auto count = static_cast<std::size_t>(dimensions);
  return std::string(type_name) + ", shape " + list_of({sizes, count}) + ", strides " +
         list_of({strides, count});
}

std::vector<PassedView> take_passed_views() {
  std::vector<PassedView> views = std::exchange(passed_views(), {});
  if (views.size() >= most_views) views.clear();
  return views;
}

void pass_tensor(const void* tensor) {
  if (view_of_tensor != nullptr) view_of_tensor(tensor);
}

std::optional<TensorLabel> label_of_tensor(std::uint64_t start) {
  if (describe_tensor == nullptr) return std::nullopt;
  std::array<char, 200> text{};
  const std::size_t element =
      describe_tensor(reinterpret_cast<const void*>(start), text.data(), text.size());
  if (element == 0) return std::nullopt;
  return TensorLabel{text.data(), static_cast<long>(element)};
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

void sonde_cpu_name_memory(size_t (*describe)(const void*, char*, size_t),
                           void (*pass)(const void*)) {
  describe_tensor = describe;
  view_of_tensor = pass;
}

void sonde_cpu_pass_view(const TensorView* view) {
  if (passed_views().size() < most_views) passed_views().push_back({*view});
}

cudaStream_t* sonde_cpu_current_stream() {
  static __thread cudaStream_t current;
  return &current;
}

void* sonde_cpu_allocate_tensor(size_t size) {
  catch_kernel_crashes();
  void* data = arena::allocate(size, false);
  if (arena::Region* region = region_of(data)) region->is_tensor = region->is_pageable = true;
  return data;
}

// PyTorch gives a freed block at once to the next tensor of the stream in which it was allocated.
void sonde_cpu_place_tensor(const void* data, cudaStream_t stream) {
  arena::Region* region = region_of(data);
  if (region == nullptr || !std::exchange(region->is_pageable, false)) return;
  region->home_stream = stream;
  std::vector<FreedTensor> done;
  std::erase_if(static_cast<std::vector<FreedTensor>&>(*Locked<InUseElsewhere>()),
                [&](const FreedTensor& freed) {
                  const bool is_reused = freed.region->home_stream == stream &&
                                         blocks_of(freed.region->size) == blocks_of(region->size);
                  if (is_reused || freed.region->shadow.is_idle()) done.push_back(freed);
                  return is_reused || freed.region->shadow.is_idle();
                });
  for (const FreedTensor& freed : done) {
    const std::string what = "a new tensor, in the memory of one that was freed at " +
                             freed.origin + " without record_stream,";
    if (!freed.region->shadow.is_idle())
      StreamWork(stream, what.c_str(), python::users_line())
          .uses(freed.region->shadow.extent(), true);
    arena::release(reinterpret_cast<void*>(freed.region->start));
  }
}

void sonde_cpu_free_tensor(void* data) {
  arena::Region* region = region_of(data);
  if (region == nullptr) return;
  std::erase_if(passed_views(),
                [&](const PassedView& view) { return region_of(view.data) == region; });
  if (!region->home_stream || region->shadow.is_idle() ||
      !region->shadow.has_work_outside(reinterpret_cast<order::StreamId>(*region->home_stream)))
    return arena::release(data);
  region->is_freed = true;
  const FreedTensor freed = {region, python::users_line()};
  std::optional<FreedTensor> oldest;
  {
    const Locked<InUseElsewhere> waiting;
    waiting->push_back(freed);
    if (waiting->size() <= most_freed_tensors) return;
    oldest = waiting->front();
    waiting->erase(waiting->begin());
  }
  arena::release(reinterpret_cast<void*>(oldest->region->start));
}

void sonde_cpu_set_tensor_state(const void* data, TensorState state) {
  arena::Region* region = region_of(data);
  if (region == nullptr) return;
  switch (state) {
    case TensorState::pinned:
      region->is_pageable = false;
      break;
    case TensorState::unwritten:
      region->tracks_writes = options().wants(Check::uninitialised);
      if (region->tracks_writes)
        poison::fill_pages(reinterpret_cast<void*>(region->start), region->size);
      break;
    case TensorState::written:
      region->tracks_writes = false;
      break;
    case TensorState::recorded:
      region->home_stream.reset();
      break;
    case TensorState::being_written:
    case TensorState::being_read:
      if (!region->is_pageable && options().wants(Check::stream))
        arena::close(*region, state == TensorState::being_read);
      break;
    case TensorState::open:
      arena::reopen(*region);
  }
}

void sonde_cpu_use_tensors(const char* what, cudaStream_t stream, const TensorUse* uses,
                           size_t count) {
  const StreamWork work(stream, what, python::users_line());
  const replay::writers::HostWrite tracked(abi::Source::Kind::operation);
  for (const TensorUse& use : std::span(uses, count)) {
    const Extent extent = extent_of(use);
    work.uses(extent, use.writes);
    if (use.writes)
      tracked.note(reinterpret_cast<const void*>(extent.start), extent.end - extent.start);
  }
}
