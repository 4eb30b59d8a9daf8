// Cooperative groups: blocks, tiles, coalesced lanes and grids.
#pragma once

#include "cuda_runtime.h"
#include "sonde_cpu/group.h"

#define _CG_VERSION 1000

namespace cooperative_groups {

class thread_group {
 public:
  explicit thread_group(sonde_cpu::Group members, bool is_grid = false)
      : members_(members), is_grid_(is_grid) {}

  unsigned long long num_threads() const { return members_.size() * (is_grid_ ? blocks() : 1); }
  unsigned long long size() const { return num_threads(); }
  unsigned long long thread_rank() const {
    return members_.rank() + (is_grid_ ? block() * members_.size() : 0);
  }
  void sync(SONDE_CPU_HERE) const {
    is_grid_ ? sonde_cpu_grid_barrier(sonde_cpu_place) : members_.sync(sonde_cpu_place);
  }
  // The threads meet at the wait, which is all that a program can count on.
  struct arrival_token {};
  arrival_token barrier_arrive() const { return {}; }
  void barrier_wait(arrival_token&&, SONDE_CPU_HERE) const { sync(sonde_cpu_place); }
  const sonde_cpu::Group& members() const { return members_; }

 protected:
  static unsigned long long blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long block() {
    return blockIdx.x + gridDim.x * (blockIdx.y + 1ULL * gridDim.y * blockIdx.z);
  }

 private:
  sonde_cpu::Group members_;
  bool is_grid_;
};

class grid_group : public thread_group {
 public:
  grid_group() : thread_group(sonde_cpu::Group::block(), true) {}

  bool is_valid() const { return sonde_cpu_is_cooperative(); }
  static unsigned long long num_blocks() { return blocks(); }
  static unsigned long long block_rank() { return block(); }
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
  static dim3 grid_dim() { return gridDim; }
  static dim3 dim_threads() {
    return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z};
  }
  static dim3 thread_index() {
    return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
            blockIdx.z * blockDim.z + threadIdx.z};
  }
};

class thread_block : public thread_group {
 public:
  thread_block() : thread_group(sonde_cpu::Group::block()) {}

  static void sync(SONDE_CPU_HERE) { __syncthreads(sonde_cpu_place); }
  static unsigned int num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned int size() { return num_threads(); }
  static unsigned int thread_rank() { return sonde_cpu::linear_thread(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

// A part of a larger group. Its masks are by rank, not by lane.
class coalesced_group : public thread_group {
 public:
  explicit coalesced_group(sonde_cpu::Group members, unsigned int rank = 0, unsigned int count = 1)
      : thread_group(members), meta_rank_(rank), meta_size_(count) {}

  unsigned int num_threads() const { return members().size(); }
  unsigned int size() const { return num_threads(); }
  unsigned int thread_rank() const { return members().rank(); }
  unsigned int meta_group_rank() const { return meta_rank_; }
  unsigned int meta_group_size() const { return meta_size_; }

  template <class T>
  T shfl(T value, unsigned int source, SONDE_CPU_HERE) const {
    return members().broadcast(value, source, sonde_cpu_place);
  }
  template <class T>
  T shfl_up(T value, unsigned int delta, SONDE_CPU_HERE) const {
    return read(value, thread_rank() - delta, sonde_cpu_place);
  }
  template <class T>
  T shfl_down(T value, unsigned int delta, SONDE_CPU_HERE) const {
    return read(value, thread_rank() + delta, sonde_cpu_place);
  }
  template <class T>
  T shfl_xor(T value, unsigned int bits, SONDE_CPU_HERE) const {
    return read(value, thread_rank() ^ bits, sonde_cpu_place);
  }

  int any(int predicate, SONDE_CPU_HERE) const {
    return members().reduce(
        predicate != 0, [](bool a, bool b) { return a || b; }, sonde_cpu_place);
  }
  int all(int predicate, SONDE_CPU_HERE) const { return !any(!predicate, sonde_cpu_place); }
  sonde_cpu::LaneMask ballot(int predicate, SONDE_CPU_HERE) const {
    return by_rank(__ballot_sync(members().mask(), predicate, sonde_cpu_place));
  }
  template <class T>
  sonde_cpu::LaneMask match_any(T value, SONDE_CPU_HERE) const {
    return by_rank(__match_any_sync(members().mask(), value, sonde_cpu_place));
  }
  template <class T>
  sonde_cpu::LaneMask match_all(T value, int& all_equal, SONDE_CPU_HERE) const {
    return by_rank(__match_all_sync(members().mask(), value, &all_equal, sonde_cpu_place));
  }

 private:
  template <class T>
  T read(T value, unsigned int source, sonde_cpu::Place place) const {
    return shfl(value, source < size() ? source : thread_rank(), place);
  }

  sonde_cpu::LaneMask by_rank(sonde_cpu::Lanes lanes) const {
    sonde_cpu::LaneMask ranks = 0;
    for (unsigned int rank = 0; rank < size(); ++rank)
      ranks |= static_cast<sonde_cpu::LaneMask>(lanes >> members().thread(rank) % warpSize & 1)
               << rank;
    return ranks;
  }

  unsigned int meta_rank_;
  unsigned int meta_size_;
};

template <unsigned int Size, class Parent = void>
class thread_block_tile;

template <unsigned int Size>
class thread_block_tile<Size, void> : public coalesced_group {
  static_assert(Size > 0 && (Size & (Size - 1)) == 0, "the size of a tile is a power of two");

 public:
  thread_block_tile(unsigned int rank, unsigned int count)
      : coalesced_group(sonde_cpu::Group::tile(Size), rank, count) {}

  static constexpr unsigned int num_threads() { return Size; }
  static constexpr unsigned int size() { return Size; }
  static unsigned int thread_rank() { return sonde_cpu::linear_thread() % Size; }
};

template <unsigned int Size, class Parent>
class thread_block_tile : public thread_block_tile<Size, void> {
  using thread_block_tile<Size, void>::thread_block_tile;
};

// Tiles that are wider than a warp need no scratch space here.
template <unsigned int LargestBlock = 1024>
struct block_tile_memory {};

inline grid_group this_grid() {
  return {};
}
inline thread_block this_thread_block() {
  return {};
}
template <unsigned int LargestBlock>
thread_block this_thread_block(block_tile_memory<LargestBlock>&) {
  return {};
}
inline thread_block_tile<1> this_thread() {
  return {0, 1};
}
inline coalesced_group coalesced_threads(SONDE_CPU_HERE) {
  return coalesced_group(sonde_cpu::Group::lanes(__activemask(sonde_cpu_place)));
}

template <unsigned int Size, class Parent>
thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return {parent.members().rank() / Size, (parent.members().size() + Size - 1) / Size};
}

inline coalesced_group tiled_partition(const thread_group& parent, unsigned int size) {
  const sonde_cpu::Group& all = parent.members();
  const unsigned int tile = all.rank() / size;
  sonde_cpu::Lanes mask = 0;
  for (unsigned int rank = tile * size; rank < (tile + 1) * size && rank < all.size(); ++rank)
    mask |= 1ULL << all.thread(rank) % warpSize;
  return coalesced_group(
      size > warpSize ? sonde_cpu::Group::tile(size) : sonde_cpu::Group::lanes(mask), tile,
      (all.size() + size - 1) / size);
}

template <class Label>
coalesced_group labeled_partition(const coalesced_group& parent, Label label, SONDE_CPU_HERE) {
  const sonde_cpu::Lanes mask = __match_any_sync(parent.members().mask(), label, sonde_cpu_place);
  const sonde_cpu::Lanes leader = mask & -mask;
  const sonde_cpu::Lanes leaders =
      __ballot_sync(parent.members().mask(), leader >> sonde_cpu::lane() == 1, sonde_cpu_place);
  return coalesced_group(sonde_cpu::Group::lanes(mask),
                         __builtin_popcountll(leaders & (leader - 1)),
                         __builtin_popcountll(leaders));
}

inline coalesced_group binary_partition(const coalesced_group& parent, bool predicate,
                                        SONDE_CPU_HERE) {
  return coalesced_group(labeled_partition(parent, predicate, sonde_cpu_place).members(), predicate,
                         2);
}

inline void sync(const thread_group& group, SONDE_CPU_HERE) {
  group.sync(sonde_cpu_place);
}
inline void sync(const thread_block&, SONDE_CPU_HERE) {
  __syncthreads(sonde_cpu_place);
}
inline void synchronize(const thread_group& group, SONDE_CPU_HERE) {
  group.sync(sonde_cpu_place);
}
template <class Group>
auto thread_rank(const Group& group) {
  return group.thread_rank();
}
template <class Group>
auto group_size(const Group& group) {
  return group.size();
}

template <class Function, class... Arguments>
void invoke_one(const thread_group& group, Function&& function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(static_cast<Arguments&&>(arguments)...);
}

template <class Function, class... Arguments>
auto invoke_one_broadcast(const coalesced_group& group, Function&& function,
                          Arguments&&... arguments) {
  using Result = decltype(function(static_cast<Arguments&&>(arguments)...));
  return group.shfl(
      group.thread_rank() == 0 ? function(static_cast<Arguments&&>(arguments)...) : Result(), 0);
}

// `less` and `greater` give the lesser and the greater value.
#define SONDE_CPU_OPERATION(name, result)           \
  template <class T>                                \
  struct name {                                     \
    T operator()(T a, T b) const { return result; } \
  };
SONDE_CPU_OPERATION(plus, a + b)
SONDE_CPU_OPERATION(less, b < a ? b : a)
SONDE_CPU_OPERATION(greater, a < b ? b : a)
SONDE_CPU_OPERATION(bit_and, a& b)
SONDE_CPU_OPERATION(bit_or, a | b)
SONDE_CPU_OPERATION(bit_xor, a ^ b)
#undef SONDE_CPU_OPERATION

// Programs that don't include <cooperative_groups/reduce.h> have functions of this name too.
template <class T, class Combine,
          class = decltype(std::declval<Combine&>()(std::declval<T&>(), std::declval<T&>()))>
T reduce(const coalesced_group& group, T value, Combine combine, SONDE_CPU_HERE) {
  return group.members().reduce(value, combine, sonde_cpu_place);
}

template <class T, class Combine = plus<T>>
T inclusive_scan(const coalesced_group& group, T value, Combine combine = {}, SONDE_CPU_HERE) {
  return group.members().scan(value, combine, sonde_cpu_place).inclusive;
}

template <class T, class Combine = plus<T>>
T exclusive_scan(const coalesced_group& group, T value, Combine combine = {}, SONDE_CPU_HERE) {
  const T before = group.members().scan(value, combine, sonde_cpu_place).exclusive;
  return group.thread_rank() == 0 ? T() : before;
}

namespace detail {

// Returns what the atomic held before.
template <class Atomic, class T, class Combine>
T update(Atomic& atomic, T value, Combine combine) {
  T old = T();
  while (!atomic.compare_exchange_weak(old, combine(old, value))) {
  }
  return old;
}

}  // namespace detail

template <class Atomic, class T, class Combine>
void reduce_update_async(const coalesced_group& group, Atomic&& atomic, T value, Combine combine) {
  value = reduce(group, value, combine);
  if (group.thread_rank() == 0) detail::update(atomic, value, combine);
}
template <class Atomic, class T, class Combine>
auto reduce_store_async(const coalesced_group& group, Atomic&& atomic, T value, Combine combine)
    -> decltype(atomic.store(value)) {
  value = reduce(group, value, combine);
  if (group.thread_rank() == 0) atomic.store(value);
}
template <class To, class T, class Combine>
void reduce_store_async(const coalesced_group& group, To* to, T value, Combine combine) {
  value = reduce(group, value, combine);
  if (group.thread_rank() == 0) *to = value;
}

// These scans begin at the atomic's value, and add their total to it.
template <class Atomic, class T, class Combine = plus<T>>
T exclusive_scan_update(const coalesced_group& group, Atomic&& atomic, T value,
                        Combine combine = {}) {
  const T before = exclusive_scan(group, value, combine);
  const T total = reduce(group, value, combine);
  const T old =
      group.shfl(group.thread_rank() == 0 ? detail::update(atomic, total, combine) : T(), 0);
  return group.thread_rank() == 0 ? old : combine(old, before);
}
template <class Atomic, class T, class Combine = plus<T>>
T inclusive_scan_update(const coalesced_group& group, Atomic&& atomic, T value,
                        Combine combine = {}) {
  return combine(exclusive_scan_update(group, atomic, value, combine), value);
}

// Each thread copies its share at once; `wait` is what makes the whole visible.
template <class T>
void memcpy_async(const thread_group& group, T* to, const T* from, size_t bytes) {
  for (size_t at = group.thread_rank(); at < bytes; at += group.size())
    reinterpret_cast<char*>(to)[at] = reinterpret_cast<const char*>(from)[at];
}

template <class T>
void memcpy_async(const thread_group& group, T* to, size_t room, const T* from, size_t count) {
  memcpy_async(group, to, from, (room < count ? room : count) * sizeof(T));
}

inline void wait(const thread_group& group, SONDE_CPU_HERE) {
  group.sync(sonde_cpu_place);
}
template <unsigned int Stages>
void wait_prior(const thread_group& group, SONDE_CPU_HERE) {
  group.sync(sonde_cpu_place);
}

}  // namespace cooperative_groups
