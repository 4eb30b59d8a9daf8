// CUB's collectives that move items between threads: exchanges, loads, stores and neighbours.
#pragma once

#include "threads.h"

namespace cub {

enum BlockLoadAlgorithm {
  BLOCK_LOAD_DIRECT,
  BLOCK_LOAD_STRIPED,
  BLOCK_LOAD_VECTORIZE,
  BLOCK_LOAD_TRANSPOSE,
  BLOCK_LOAD_WARP_TRANSPOSE,
  BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED
};
enum BlockStoreAlgorithm {
  BLOCK_STORE_DIRECT,
  BLOCK_STORE_STRIPED,
  BLOCK_STORE_VECTORIZE,
  BLOCK_STORE_TRANSPOSE,
  BLOCK_STORE_WARP_TRANSPOSE,
  BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED
};
enum WarpLoadAlgorithm {
  WARP_LOAD_DIRECT,
  WARP_LOAD_STRIPED,
  WARP_LOAD_VECTORIZE,
  WARP_LOAD_TRANSPOSE
};
enum WarpStoreAlgorithm {
  WARP_STORE_DIRECT,
  WARP_STORE_STRIPED,
  WARP_STORE_VECTORIZE,
  WARP_STORE_TRANSPOSE
};
enum WarpExchangeAlgorithm { WARP_EXCHANGE_SMEM, WARP_EXCHANGE_SHUFFLE };

namespace detail {

// Room for `room` items, with CUB's padding against bank conflicts.
template <class T, int items, int room, int alignment>
struct alignas(alignment > alignof(T) ? alignment : alignof(T)) Tile {
  static constexpr bool is_padded = items > 4 && is_power_of_two(items);
  T cells[room + (is_padded ? room / 32 : 0)];

  // Item i goes to cell `to[i] - first`, if the tile has that cell.
  template <class In, class Where>
  void put(const In& in, const Where& to, int first = 0) {
    for (int i = 0; i < items; ++i) {
      const int at = static_cast<int>(to[i]) - first;
      if (at >= 0 && at < room) cells[at + (is_padded ? at / 32 : 0)] = in[i];
    }
  }
  template <class Out>
  void get(Out& out, Arrangement from, int first = 0) {
    for (int i = 0; i < items; ++i) {
      const int at = from[i] - first;
      if (at >= 0 && at < room) out[i] = cells[at + (is_padded ? at / 32 : 0)];
    }
  }
};

// With time slicing the tile holds one warp's items, and the warps take turns.
template <class T, int threads, int items, bool is_sliced>
struct BlockTile : Tile<T, items, (is_sliced ? least(threads, warpSize) : threads) * items, 16> {
  static constexpr int width = least(threads, warpSize);

  template <class In, class Where, class Out>
  void across_block(const In& in, const Where& to, Out& out, Arrangement from) {
    T kept[items];
    for (int i = 0; i < items; ++i) kept[i] = in[i];
    for (int first = 0; first < (is_sliced ? threads * items : 1); first += width * items) {
      if (is_sliced) __syncthreads();
      this->put(kept, to, first);
      __syncthreads();
      this->get(out, from, first);
    }
  }

  template <class In, class Out>
  void across_warp(const In& in, Arrangement to, Out& out, Arrangement from) {
    for (int turn = 0; turn < (is_sliced ? ceiling(threads, width) : 1); ++turn) {
      if (is_sliced) __syncthreads();
      if (is_sliced && thread() / width != turn) continue;
      this->put(in, to, turn * width * items);
      __syncwarp();
      this->get(out, from, turn * width * items);
    }
  }
};

template <class T, int items, int width>
struct WarpTile : Tile<T, items, width * items + 1, 1> {
  static int lane() { return static_cast<int>(LaneId()) % width; }

  template <class In, class Where, class Out>
  void across_warp(const In& in, const Where& to, Out& out, Arrangement from) {
    this->put(in, to);
    __syncwarp(WarpMask<width>(LaneId() / width));
    this->get(out, from);
  }
};

// How a block's load or store meets memory. The numbers of both enumerations agree.
template <class T, int threads, int items, int algorithm>
struct BlockTransfer {
  using Layout = std::conditional_t<
      (algorithm < BLOCK_LOAD_TRANSPOSE), NullType,
      BlockTile<T, threads, items, algorithm == BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED>>;

  static Arrangement in_memory() {
    if (algorithm >= BLOCK_LOAD_WARP_TRANSPOSE)
      return warp_striped(thread(), items, least(threads, warpSize));
    return algorithm == BLOCK_LOAD_STRIPED || algorithm == BLOCK_LOAD_TRANSPOSE
               ? striped(thread(), threads)
               : blocked(thread(), items);
  }

  static void exchange(NullType&, T (&)[items], Arrangement, Arrangement) {}
  template <bool is_sliced>
  static void exchange(BlockTile<T, threads, items, is_sliced>& tile, T (&values)[items],
                       Arrangement to, Arrangement from) {
    algorithm == BLOCK_LOAD_TRANSPOSE ? tile.across_block(values, to, values, from)
                                      : tile.across_warp(values, to, values, from);
  }
};

// CUB's stores keep the count of valid items after the tile.
template <class Layout>
struct StoreLayout {
  Layout tile;
  int count;
};
template <>
struct StoreLayout<NullType> {
  NullType tile;
};

template <class T, int items, int width, int algorithm>
struct WarpTransfer : Collective<std::conditional_t<algorithm == WARP_LOAD_TRANSPOSE,
                                                    WarpTile<T, items, width>, NullType>> {
  using WarpTransfer::Collective::Collective;

 protected:
  static Arrangement in_thread() { return blocked(static_cast<int>(LaneId()) % width, items); }
  static Arrangement in_memory() {
    return algorithm == WARP_LOAD_STRIPED || algorithm == WARP_LOAD_TRANSPOSE
               ? striped(static_cast<int>(LaneId()) % width, width)
               : in_thread();
  }
  static void exchange(NullType&, T (&)[items], Arrangement, Arrangement) {}
  static void exchange(WarpTile<T, items, width>& tile, T (&values)[items], Arrangement to,
                       Arrangement from) {
    tile.across_warp(values, to, values, from);
  }
};

// Each thread's first and last item, for its neighbours.
template <class T, int threads>
struct Edges {
  T first[threads];
  T last[threads];

  template <int items>
  void share(const T (&values)[items]) {
    first[thread()] = values[0];
    last[thread()] = values[items - 1];
    __syncthreads();
  }

  // Calls `visit(i, neighbour)` for each item; with null at an end of the tile that has no `outer`.
  template <int items, class Visit>
  void each_before(const T (&values)[items], const T* outer, Visit visit) {
    for (int i = items - 1; i > 0; --i) visit(i, &values[i - 1]);
    visit(0, thread() > 0 ? &last[thread() - 1] : outer);
  }
  template <int items, class Visit>
  void each_after(const T (&values)[items], const T* outer, Visit visit) {
    for (int i = 0; i < items - 1; ++i) visit(i, &values[i + 1]);
    visit(items - 1, thread() < threads - 1 ? &first[thread() + 1] : outer);
  }
};

// A test may take the second item's index in the tile too.
template <class Test, class T>
auto differs(Test& test, const T& a, const T& b, int index) -> decltype(test(a, b, index)) {
  return test(a, b, index);
}
template <class Test, class T>
bool differs(Test& test, const T& a, const T& b, long) {
  return test(a, b);
}

}  // namespace detail

#define SONDE_CPU_EXCHANGE(name, across, to, from)           \
  template <class Out>                                       \
  void name(const T(&in)[items], Out(&out)[items]) {         \
    this->storage.across(in, detail::to, out, detail::from); \
  }                                                          \
  void name(T(&values)[items]) {                             \
    name(values, values);                                    \
  }
#define SONDE_CPU_SCATTER(name, across, from)                             \
  template <class Out, class Rank>                                        \
  void name(const T(&in)[items], Out(&out)[items], Rank(&ranks)[items]) { \
    this->storage.across(in, ranks, out, detail::from);                   \
  }                                                                       \
  template <class Rank>                                                   \
  void name(T(&values)[items], Rank(&ranks)[items]) {                     \
    name(values, values, ranks);                                          \
  }

template <class T, int x, int items, bool is_sliced = false, int y = 1, int z = 1, int = 0>
struct BlockExchange : detail::Collective<detail::BlockTile<T, x * y * z, items, is_sliced>> {
  using BlockExchange::Collective::Collective;

#define SONDE_CPU_BLOCKED blocked(detail::thread(), items)
#define SONDE_CPU_STRIPED striped(detail::thread(), (x * y * z))
#define SONDE_CPU_BY_WARP warp_striped(detail::thread(), items, detail::least(x* y* z, warpSize))
  SONDE_CPU_EXCHANGE(StripedToBlocked, across_block, SONDE_CPU_STRIPED, SONDE_CPU_BLOCKED)
  SONDE_CPU_EXCHANGE(BlockedToStriped, across_block, SONDE_CPU_BLOCKED, SONDE_CPU_STRIPED)
  SONDE_CPU_EXCHANGE(WarpStripedToBlocked, across_warp, SONDE_CPU_BY_WARP, SONDE_CPU_BLOCKED)
  SONDE_CPU_EXCHANGE(BlockedToWarpStriped, across_warp, SONDE_CPU_BLOCKED, SONDE_CPU_BY_WARP)
  SONDE_CPU_SCATTER(ScatterToBlocked, across_block, SONDE_CPU_BLOCKED)
  SONDE_CPU_SCATTER(ScatterToStriped, across_block, SONDE_CPU_STRIPED)
  SONDE_CPU_SCATTER(ScatterToStripedGuarded, across_block, SONDE_CPU_STRIPED)
  template <class Out, class Rank, class Flag>
  void ScatterToStripedFlagged(const T (&in)[items], Out (&out)[items], Rank (&ranks)[items],
                               Flag (&is_valid)[items]) {
    int kept[items];
    for (int i = 0; i < items; ++i) kept[i] = is_valid[i] ? static_cast<int>(ranks[i]) : -1;
    this->storage.across_block(in, kept, out, detail::SONDE_CPU_STRIPED);
  }
  template <class Rank, class Flag>
  void ScatterToStripedFlagged(T (&values)[items], Rank (&ranks)[items], Flag (&is_valid)[items]) {
    ScatterToStripedFlagged(values, values, ranks, is_valid);
  }
#undef SONDE_CPU_BLOCKED
#undef SONDE_CPU_STRIPED
#undef SONDE_CPU_BY_WARP
};

template <class T, int items, int width = warpSize, WarpExchangeAlgorithm = WARP_EXCHANGE_SMEM>
struct WarpExchange : detail::Collective<detail::WarpTile<T, items, width>> {
  using WarpExchange::Collective::Collective;

#define SONDE_CPU_BLOCKED blocked(this->storage.lane(), items)
#define SONDE_CPU_STRIPED striped(this->storage.lane(), width)
  SONDE_CPU_EXCHANGE(StripedToBlocked, across_warp, SONDE_CPU_STRIPED, SONDE_CPU_BLOCKED)
  SONDE_CPU_EXCHANGE(BlockedToStriped, across_warp, SONDE_CPU_BLOCKED, SONDE_CPU_STRIPED)
  SONDE_CPU_SCATTER(ScatterToStriped, across_warp, SONDE_CPU_STRIPED)
#undef SONDE_CPU_BLOCKED
#undef SONDE_CPU_STRIPED
};
#undef SONDE_CPU_EXCHANGE
#undef SONDE_CPU_SCATTER

template <class T, int x, int items, BlockLoadAlgorithm algorithm = BLOCK_LOAD_DIRECT, int y = 1,
          int z = 1, int = 0>
struct BlockLoad
    : detail::Collective<typename detail::BlockTransfer<T, x * y * z, items, algorithm>::Layout> {
  using BlockLoad::Collective::Collective;

  template <class In, class... Limit>
  void Load(In in, T (&values)[items], Limit... limit) {
    using Transfer = detail::BlockTransfer<T, x * y * z, items, algorithm>;
    detail::load(Transfer::in_memory(), in, values, limit...);
    Transfer::exchange(this->storage, values, Transfer::in_memory(),
                       detail::blocked(detail::thread(), items));
  }
};

template <class T, int x, int items, BlockStoreAlgorithm algorithm = BLOCK_STORE_DIRECT, int y = 1,
          int z = 1, int = 0>
struct BlockStore : detail::Collective<detail::StoreLayout<
                        typename detail::BlockTransfer<T, x * y * z, items, algorithm>::Layout>> {
  using BlockStore::Collective::Collective;

  template <class Out, class... Limit>
  void Store(Out out, T (&values)[items], Limit... limit) {
    using Transfer = detail::BlockTransfer<T, x * y * z, items, algorithm>;
    Transfer::exchange(this->storage.tile, values, detail::blocked(detail::thread(), items),
                       Transfer::in_memory());
    if (sizeof...(limit) > 0 && algorithm >= BLOCK_STORE_TRANSPOSE) __syncthreads();
    detail::store(Transfer::in_memory(), out, values, limit...);
  }
};

template <class T, int items, WarpLoadAlgorithm algorithm = WARP_LOAD_DIRECT, int width = warpSize,
          int = 0>
struct WarpLoad : detail::WarpTransfer<T, items, width, algorithm> {
  using WarpLoad::WarpTransfer::WarpTransfer;

  template <class In, class... Limit>
  void Load(In in, T (&values)[items], Limit... limit) {
    detail::load(this->in_memory(), in, values, limit...);
    this->exchange(this->storage, values, this->in_memory(), this->in_thread());
  }
};

template <class T, int items, WarpStoreAlgorithm algorithm = WARP_STORE_DIRECT,
          int width = warpSize, int = 0>
struct WarpStore : detail::WarpTransfer<T, items, width, algorithm> {
  using WarpStore::WarpTransfer::WarpTransfer;

  template <class Out, class... Limit>
  void Store(Out out, T (&values)[items], Limit... limit) {
    this->exchange(this->storage, values, this->in_thread(), this->in_memory());
    detail::store(this->in_memory(), out, values, limit...);
  }
};

// `Outer` is the item before or after the tile, if there is one.
template <class T, int x, int y = 1, int z = 1, int = 0>
struct BlockDiscontinuity : detail::Collective<detail::Edges<T, x * y * z>> {
  using BlockDiscontinuity::Collective::Collective;

  template <int items, class Flag, class Test, class... Outer>
  void FlagHeads(Flag (&heads)[items], T (&in)[items], Test test, Outer... before) {
    this->storage.share(in);
    flag_heads(heads, in, test, before...);
  }
  template <int items, class Flag, class Test, class... Outer>
  void FlagTails(Flag (&tails)[items], T (&in)[items], Test test, Outer... after) {
    this->storage.share(in);
    flag_tails(tails, in, test, after...);
  }
  template <int items, class Flag, class Test>
  void FlagHeadsAndTails(Flag (&heads)[items], Flag (&tails)[items], T (&in)[items], Test test) {
    FlagHeads(heads, in, test);
    flag_tails(tails, in, test);
  }
  template <int items, class Flag, class Test>
  void FlagHeadsAndTails(Flag (&heads)[items], Flag (&tails)[items], T after, T (&in)[items],
                         Test test) {
    FlagHeads(heads, in, test);
    flag_tails(tails, in, test, after);
  }
  template <int items, class Flag, class Test>
  void FlagHeadsAndTails(Flag (&heads)[items], T before, Flag (&tails)[items], T (&in)[items],
                         Test test) {
    FlagHeads(heads, in, test, before);
    flag_tails(tails, in, test);
  }
  template <int items, class Flag, class Test>
  void FlagHeadsAndTails(Flag (&heads)[items], T before, Flag (&tails)[items], T after,
                         T (&in)[items], Test test) {
    FlagHeads(heads, in, test, before);
    flag_tails(tails, in, test, after);
  }

 private:
  static const T* outer() { return nullptr; }
  static const T* outer(const T& item) { return &item; }

  template <int items, class Flag, class Test, class... Outer>
  void flag_heads(Flag (&heads)[items], T (&in)[items], Test test, Outer... before) {
    this->storage.each_before(in, outer(T(before)...), [&](int i, const T* other) {
      heads[i] =
          other == nullptr || detail::differs(test, *other, in[i], detail::thread() * items + i);
    });
  }
  template <int items, class Flag, class Test, class... Outer>
  void flag_tails(Flag (&tails)[items], T (&in)[items], Test test, Outer... after) {
    this->storage.each_after(in, outer(T(after)...), [&](int i, const T* other) {
      tails[i] = other == nullptr ||
                 detail::differs(test, in[i], *other, detail::thread() * items + i + 1);
    });
  }
};

template <class T, int x, int y = 1, int z = 1, int = 0>
struct BlockAdjacentDifference : detail::Collective<detail::Edges<T, x * y * z>> {
  using BlockAdjacentDifference::Collective::Collective;

  template <int items, class Out, class Subtract, class... Outer>
  void SubtractLeft(T (&in)[items], Out (&out)[items], Subtract subtract, Outer... before) {
    SubtractLeftPartialTile(in, out, subtract, detail::all_items, before...);
  }
  template <int items, class Out, class Subtract, class... Outer>
  void SubtractLeftPartialTile(T (&in)[items], Out (&out)[items], Subtract subtract, int count,
                               Outer... before) {
    this->storage.share(in);
    this->storage.each_before(in, outer(T(before)...), [&](int i, const T* other) {
      const bool has_pair = other != nullptr && detail::thread() * items + i < count;
      out[i] = has_pair ? Out(subtract(in[i], *other)) : Out(in[i]);
    });
  }
  template <int items, class Out, class Subtract, class... Outer>
  void SubtractRight(T (&in)[items], Out (&out)[items], Subtract subtract, Outer... after) {
    SubtractRightPartialTile(in, out, subtract, detail::all_items, after...);
  }
  template <int items, class Out, class Subtract, class... Outer>
  void SubtractRightPartialTile(T (&in)[items], Out (&out)[items], Subtract subtract, int count,
                                Outer... after) {
    this->storage.share(in);
    this->storage.each_after(in, outer(T(after)...), [&](int i, const T* other) {
      const bool has_pair = other != nullptr && detail::thread() * items + i + 1 < count;
      out[i] = has_pair ? Out(subtract(in[i], *other)) : Out(in[i]);
    });
  }

 private:
  static const T* outer() { return nullptr; }
  static const T* outer(const T& item) { return &item; }
};

template <class T, int x, int y = 1, int z = 1, int = 0>
struct BlockShuffle : detail::Collective<T[x * y * z]> {
  using BlockShuffle::Collective::Collective;

  void Offset(T in, T& out, int distance = 1) {
    this->storage[detail::thread()] = in;
    __syncthreads();
    const int source = detail::thread() + distance;
    if (source >= 0 && source < x * y * z) out = this->storage[source];
  }
  void Rotate(T in, T& out, unsigned int distance = 1) {
    Offset(in, out,
           static_cast<int>((detail::thread() + distance) % (x * y * z)) - detail::thread());
  }
  template <int items>
  void Up(T (&in)[items], T (&out)[items]) {
    const T last = in[items - 1];
    for (int i = items - 1; i > 0; --i) out[i] = in[i - 1];
    Offset(last, out[0], -1);
  }
  template <int items>
  void Up(T (&in)[items], T (&out)[items], T& last_of_tile) {
    Up(in, out);
    last_of_tile = this->storage[x * y * z - 1];
  }
  template <int items>
  void Down(T (&in)[items], T (&out)[items]) {
    const T first = in[0];
    for (int i = 0; i < items - 1; ++i) out[i] = in[i + 1];
    Offset(first, out[items - 1], 1);
  }
  template <int items>
  void Down(T (&in)[items], T (&out)[items], T& first_of_tile) {
    Down(in, out);
    first_of_tile = this->storage[0];
  }
};

}  // namespace cub
