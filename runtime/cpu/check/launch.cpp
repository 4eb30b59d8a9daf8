#include "check/launch.h"

#include <fnmatch.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <string>
#include <utility>

#include "check/arena.h"
#include "check/modules.h"
#include "check/origin.h"
#include "check/reports.h"
#include "engine/context.h"
#include "engine/debugger.h"
#include "engine/options.h"

namespace sonde_cpu {
namespace {

constexpr std::uint64_t farthest_from_argument = std::uint64_t{1} << 16;

// Without --check, nothing says where an allocation ends.
constexpr std::uint64_t farthest_element = std::uint64_t{1} << 32;

struct NextArguments {
  std::vector<KernelArgument> words;
  std::vector<Extent> objects;
};

// Never destroyed, since static destructors may launch.
NextArguments& next_arguments() {
  static __thread NextArguments* next;
  if (next == nullptr) next = new NextArguments;
  return *next;
}

// The signature ends in the argument's type, as in "[with T = const float*]".
ElementType pointee_in(std::string_view signature) {
  static constexpr std::array<std::pair<std::string_view, ElementType>, 11> types = {{
      {"unsigned int*]", ElementType::other},
      {"short int*]", ElementType::other},
      {"long int*]", ElementType::int64},
      {" int*]", ElementType::int32},
      {" float*]", ElementType::float32},
      {" double*]", ElementType::float64},
      {" __half*]", ElementType::float16},
      {"::Half*]", ElementType::float16},
      {" __nv_bfloat16*]", ElementType::bfloat16},
      {" __hip_bfloat16*]", ElementType::bfloat16},
      {"::BFloat16*]", ElementType::bfloat16},
  }};
  const auto found = std::ranges::find_if(
      types, [&](const auto& each) { return signature.ends_with(each.first); });
  return found != types.end() ? found->second : ElementType::other;
}

bool is_in(const std::vector<NumberRange>& ranges, std::uint64_t number) {
  return ranges.empty() || std::ranges::any_of(ranges, [&](const NumberRange& range) {
           return range.first <= number && number <= range.last;
         });
}

// A pattern matches the name with or without its namespaces and template arguments.
bool is_chosen_kernel(const std::string& name) {
  const std::string plain = name.substr(0, name.find('<'));
  const std::string bare = plain.substr(plain.rfind(':') + 1);
  const std::vector<std::string>& patterns = options().kernels;
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return std::ranges::any_of(std::array{name, plain, bare}, [&](const std::string& each) {
             return fnmatch(pattern.c_str(), each.c_str(), 0) == 0;
           });
         });
}

std::atomic<bool> has_launched = false;
std::atomic<bool> has_chosen_block = false;

// A misspelt limit would otherwise pass every program in silence.
__attribute__((destructor)) void warn_if_nothing_was_checked() {
  if (!has_launched || has_chosen_block) return;
  deliver({.description = "the limits on kernels, launches and blocks left nothing to check",
           .is_warning = true},
          {});
}

}  // namespace

std::unique_ptr<CheckedLaunch> CheckedLaunch::begin(const Kernel& kernel, const Config& config) {
  const bool catches_nan = debugger::fresh(sonde_cpu_debug.catches_nan) != 0;
  if (!options().check && !catches_nan) return nullptr;
  modules::turn_checks_on();
  static std::atomic<std::uint64_t> chosen_count = 0;
  auto launch = std::make_unique<CheckedLaunch>(
      std::countr_zero(static_cast<unsigned int>(kernel.warp_size)));
  launch->catches_nan = catches_nan;
  launch->is_chosen =
      options().check && is_chosen_kernel(kernel.name) && is_in(options().launches, ++chosen_count);
  const Serial blocks = Serial{config.grid.x} * config.grid.y * config.grid.z;
  const auto is_in_grid = [&](const NumberRange& range) { return range.first < blocks; };
  if (options().check) has_launched = true;
  if (launch->is_chosen &&
      (options().blocks.empty() || std::ranges::any_of(options().blocks, is_in_grid)))
    has_chosen_block = true;
  if (config.cooperative) launch->grid_times.fill(std::vector<std::uint32_t>(blocks));
  launch->arguments = std::exchange(next_arguments().words, {});
  launch->argument_objects = std::exchange(next_arguments().objects, {});
  if (sonde_cpu_running != nullptr || !options().check) {
    launch->work = order::begin_child(blocks);
    return launch;
  }
  launch->work =
      order::begin(config.stream, std::string("kernel ") + kernel.name, find_origin(), blocks);
  launch->views = take_passed_views();
  return launch;
}

std::unique_ptr<CheckedLaunch> CheckedLaunch::again() const {
  auto launch = std::make_unique<CheckedLaunch>(warp_shift);
  launch->work = order::begin_child(work->end - work->first);
  launch->is_chosen = is_chosen;
  launch->catches_nan = catches_nan;
  launch->arguments = arguments;
  launch->argument_objects = argument_objects;
  launch->views = views;
  launch->grid_times.fill(std::vector<std::uint32_t>(grid_times[0].size()));
  return launch;
}

bool CheckedLaunch::checks_block(std::uint64_t linear) const {
  return is_chosen && is_in(options().blocks, linear);
}

bool CheckedLaunch::is_near_argument(std::uint64_t address) const {
  return std::ranges::any_of(arguments, [&](const KernelArgument& argument) {
    return address - argument.word < farthest_from_argument;
  });
}

bool CheckedLaunch::is_argument(std::uint64_t address) const {
  return std::ranges::find(arguments, address, &KernelArgument::word) != arguments.end();
}

ElementType CheckedLaunch::type_at(std::uint64_t address) const {
  KernelArgument nearest = {0, ElementType::other};
  for (const KernelArgument& argument : arguments) {
    if (argument.word <= address && argument.word >= nearest.word) {
      const bool is_disputed = argument.word == nearest.word && argument.pointee != nearest.pointee;
      nearest = {argument.word, is_disputed ? ElementType::other : argument.pointee};
    }
  }
  const bool is_same_memory =
      options().check
          ? arena::region_at(nearest.word) == arena::region_at(address) && arena::holds(address)
          : address - nearest.word < farthest_element;
  return is_same_memory ? nearest.pointee : ElementType::other;
}

std::vector<const PassedView*> CheckedLaunch::views_into(Extent memory) const {
  std::vector<const PassedView*> found;
  for (const KernelArgument& argument : arguments) {
    if (!memory.holds(argument.word)) continue;
    const std::size_t before = found.size();
    for (const PassedView& view : views) {
      if (view.span().holds(argument.word)) found.push_back(&view);
    }
    if (found.size() == before) return {};
  }
  return found;
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

void sonde_cpu_argument(int index, const void* value, size_t size, const char* signature) noexcept {
  const bool is_wanted = options().check || debugger::fresh(sonde_cpu_debug.catches_nan) != 0;
  if (!is_wanted || sonde_cpu_running != nullptr) return;
  const ElementType pointee = pointee_in(signature);
  NextArguments& next = next_arguments();
  if (index == 0) next = {};
  const auto start = reinterpret_cast<std::uint64_t>(value);
  next.objects.push_back({start, start + size});
  for (size_t at = 0; at + sizeof(std::uint64_t) <= size; at += sizeof(std::uint64_t)) {
    KernelArgument& argument = next.words.emplace_back(KernelArgument{0, pointee});
    std::memcpy(&argument.word, static_cast<const char*>(value) + at, sizeof argument.word);
  }
}
