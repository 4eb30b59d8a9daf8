// Thrust's algorithms. On the device, each runs as a kernel of one thread.
#pragma once

#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <system_error>

#include "../../cuda_runtime.h"
#include "../launch.h"
#include "../serial.h"

namespace thrust {

namespace system {

using std::error_category;
using std::error_code;
using std::error_condition;
using std::generic_category;
using std::system_category;
using std::system_error;

inline const error_category& cuda_category() {
  static const struct : error_category {
    const char* name() const noexcept override { return "cuda"; }
    std::string message(int code) const override {
      const auto error = static_cast<cudaError_t>(code);
      return std::string(cudaGetErrorName(error)) + ": " + cudaGetErrorString(error);
    }
  } category{};
  return category;
}

}  // namespace system

using system::cuda_category;
using system::error_category;
using system::error_code;
using system::error_condition;
using system::generic_category;
using system::system_category;
using system::system_error;

namespace detail {

struct Policy {
  bool is_device;
  cudaStream_t stream;

  constexpr Policy on(cudaStream_t other) const { return {is_device, other}; }
  // No algorithm here needs scratch memory on the device.
  template <class Allocator>
  Policy operator()(Allocator&&) const {
    return *this;
  }
};

inline void check(cudaError_t error, const char* action) {
  if (error != cudaSuccess) throw system_error(error, cuda_category(), action);
}

template <class Work>
void run(const char* name, Policy policy, Work work, std::true_type /*returns nothing*/) {
  if (!policy.is_device) return work();
  check(sonde_cpu::run_alone(name, policy.stream, work), name);
  check(cudaStreamSynchronize(policy.stream), name);
}

template <class Work>
auto run(const char* name, Policy policy, Work work, std::false_type) {
  std::unique_ptr<decltype(work())> result;
  run(
      name, policy, [&] { result = std::make_unique<decltype(work())>(work()); }, std::true_type());
  return *result;
}

template <class Algorithm, class... Arguments>
auto dispatch(const char* name, Algorithm algorithm, Policy policy, Arguments... arguments) {
  const auto work = [&] { return algorithm(arguments...); };
  return run(name, policy, work, std::is_void<decltype(work())>());
}

template <class T>
struct is_on_device : std::is_base_of<sonde_cpu::DeviceIterator, T> {};
template <class T>
struct is_on_device<std::reverse_iterator<T>> : is_on_device<T> {};

template <class Algorithm, class... Arguments>
auto dispatch(const char* name, Algorithm algorithm, Arguments... arguments) {
  return dispatch(name, algorithm, Policy{std::max({is_on_device<Arguments>::value...}), nullptr},
                  arguments...);
}

}  // namespace detail

constexpr detail::Policy host = {false, nullptr};
constexpr detail::Policy seq = host;
constexpr detail::Policy device = {true, nullptr};

namespace cuda {
constexpr detail::Policy par = device;
constexpr detail::Policy par_nosync = device;
}  // namespace cuda
namespace hip = cuda;

#define SONDE_CPU_ALGORITHM(name)                                                             \
  template <class First, class Second, class... Rest>                                         \
  auto name(First first, Second second, Rest... rest) {                                       \
    return detail::dispatch(                                                                  \
        "thrust::" #name, [](auto... all) { return sonde_cpu::serial::name(all...); }, first, \
        second, rest...);                                                                     \
  }
SONDE_CPU_ALGORITHM(adjacent_difference)
SONDE_CPU_ALGORITHM(all_of)
SONDE_CPU_ALGORITHM(any_of)
SONDE_CPU_ALGORITHM(binary_search)
SONDE_CPU_ALGORITHM(copy)
SONDE_CPU_ALGORITHM(copy_if)
SONDE_CPU_ALGORITHM(copy_n)
SONDE_CPU_ALGORITHM(count)
SONDE_CPU_ALGORITHM(count_if)
SONDE_CPU_ALGORITHM(equal)
SONDE_CPU_ALGORITHM(equal_range)
SONDE_CPU_ALGORITHM(exclusive_scan)
SONDE_CPU_ALGORITHM(exclusive_scan_by_key)
SONDE_CPU_ALGORITHM(fill)
SONDE_CPU_ALGORITHM(fill_n)
SONDE_CPU_ALGORITHM(find)
SONDE_CPU_ALGORITHM(find_if)
SONDE_CPU_ALGORITHM(find_if_not)
SONDE_CPU_ALGORITHM(for_each)
SONDE_CPU_ALGORITHM(for_each_n)
SONDE_CPU_ALGORITHM(gather)
SONDE_CPU_ALGORITHM(gather_if)
SONDE_CPU_ALGORITHM(generate)
SONDE_CPU_ALGORITHM(generate_n)
SONDE_CPU_ALGORITHM(inclusive_scan)
SONDE_CPU_ALGORITHM(inclusive_scan_by_key)
SONDE_CPU_ALGORITHM(inner_product)
SONDE_CPU_ALGORITHM(is_partitioned)
SONDE_CPU_ALGORITHM(is_sorted)
SONDE_CPU_ALGORITHM(is_sorted_until)
SONDE_CPU_ALGORITHM(lower_bound)
SONDE_CPU_ALGORITHM(max_element)
SONDE_CPU_ALGORITHM(merge)
SONDE_CPU_ALGORITHM(merge_by_key)
SONDE_CPU_ALGORITHM(min_element)
SONDE_CPU_ALGORITHM(minmax_element)
SONDE_CPU_ALGORITHM(mismatch)
SONDE_CPU_ALGORITHM(none_of)
SONDE_CPU_ALGORITHM(partition)
SONDE_CPU_ALGORITHM(partition_copy)
SONDE_CPU_ALGORITHM(partition_point)
SONDE_CPU_ALGORITHM(reduce)
SONDE_CPU_ALGORITHM(reduce_by_key)
SONDE_CPU_ALGORITHM(remove)
SONDE_CPU_ALGORITHM(remove_copy)
SONDE_CPU_ALGORITHM(remove_copy_if)
SONDE_CPU_ALGORITHM(remove_if)
SONDE_CPU_ALGORITHM(replace)
SONDE_CPU_ALGORITHM(replace_copy)
SONDE_CPU_ALGORITHM(replace_copy_if)
SONDE_CPU_ALGORITHM(replace_if)
SONDE_CPU_ALGORITHM(reverse)
SONDE_CPU_ALGORITHM(reverse_copy)
SONDE_CPU_ALGORITHM(scatter)
SONDE_CPU_ALGORITHM(scatter_if)
SONDE_CPU_ALGORITHM(sequence)
SONDE_CPU_ALGORITHM(set_difference)
SONDE_CPU_ALGORITHM(set_intersection)
SONDE_CPU_ALGORITHM(set_symmetric_difference)
SONDE_CPU_ALGORITHM(set_union)
SONDE_CPU_ALGORITHM(sort)
SONDE_CPU_ALGORITHM(sort_by_key)
SONDE_CPU_ALGORITHM(stable_partition)
SONDE_CPU_ALGORITHM(stable_partition_copy)
SONDE_CPU_ALGORITHM(stable_sort)
SONDE_CPU_ALGORITHM(stable_sort_by_key)
SONDE_CPU_ALGORITHM(swap_ranges)
SONDE_CPU_ALGORITHM(tabulate)
SONDE_CPU_ALGORITHM(transform)
SONDE_CPU_ALGORITHM(transform_exclusive_scan)
SONDE_CPU_ALGORITHM(transform_if)
SONDE_CPU_ALGORITHM(transform_inclusive_scan)
SONDE_CPU_ALGORITHM(transform_reduce)
SONDE_CPU_ALGORITHM(uninitialized_copy)
SONDE_CPU_ALGORITHM(uninitialized_copy_n)
SONDE_CPU_ALGORITHM(uninitialized_fill)
SONDE_CPU_ALGORITHM(uninitialized_fill_n)
SONDE_CPU_ALGORITHM(unique)
SONDE_CPU_ALGORITHM(unique_by_key)
SONDE_CPU_ALGORITHM(unique_by_key_copy)
SONDE_CPU_ALGORITHM(unique_copy)
SONDE_CPU_ALGORITHM(upper_bound)
#undef SONDE_CPU_ALGORITHM

template <class... Arguments>
auto unique_count(Arguments... arguments) {
  const auto count = [](auto first, auto last, auto... equal) {
    return sonde_cpu::serial::unique_copy(first, last, sonde_cpu::DiscardIterator(), equal...)
        .base();
  };
  return detail::dispatch("thrust::unique_count", count, arguments...);
}

// These advance the caller's engine.
template <class In, class Out, class Engine>
void shuffle_copy(detail::Policy policy, In first, In last, Out out, Engine&& engine) {
  std::minstd_rand own(static_cast<unsigned int>(engine()));
  detail::run(
      "thrust::shuffle", policy, [&] { sonde_cpu::serial::shuffle_copy(first, last, out, own); },
      std::true_type());
}
template <class In, class Out, class Engine>
void shuffle_copy(In first, In last, Out out, Engine&& engine) {
  thrust::shuffle_copy({detail::is_on_device<In>::value, nullptr}, first, last, out, engine);
}
template <class In, class Engine>
void shuffle(detail::Policy policy, In first, In last, Engine&& engine) {
  thrust::shuffle_copy(policy, first, last, first, engine);
}
template <class In, class Engine>
void shuffle(In first, In last, Engine&& engine) {
  thrust::shuffle_copy(first, last, first, engine);
}

}  // namespace thrust
