// CUB's device-wide algorithms. Each runs as a kernel of one thread.
#pragma once

#include "../launch.h"
#include "../serial.h"
#include "vocabulary.h"

// The parameters that every algorithm begins and ends with, and its body.
#define SONDE_CPU_STORAGE void *storage, size_t &storage_size
#define SONDE_CPU_STREAM cudaStream_t stream = nullptr, bool = false
// The work holds copies, since a graph may run it after the call has returned.
#define SONDE_CPU_CALL(...) \
  detail::run(__func__, storage, storage_size, stream, [=]() mutable { __VA_ARGS__; })
#define SONDE_CPU_RUN(...) return SONDE_CPU_CALL(__VA_ARGS__)

namespace cub {
namespace detail {

namespace serial = sonde_cpu::serial;
using Count = std::ptrdiff_t;

// A call with no storage only asks how much is needed.
template <class Work>
cudaError_t run(const char* name, void* storage, size_t& storage_size, cudaStream_t stream,
                Work work) {
  if (storage != nullptr)
    return storage_size == 0 ? cudaErrorInvalidValue : sonde_cpu::run_alone(name, stream, work);
  storage_size = 1;
  return cudaSuccess;
}

// Totals have the output's type, unless it has none.
template <class In, class Out, class Value = sonde_cpu::ValueOf<Out>>
using Total = std::conditional_t<std::is_void<Value>::value ||
                                     std::is_same<Value, sonde_cpu::Discarded>::value,
                                 sonde_cpu::ValueOf<In>, Value>;

template <class In>
using Limits = std::numeric_limits<sonde_cpu::ValueOf<In>>;

template <class In, class Out, class Choose>
void choose(In in, Out out, Count count, Choose better, sonde_cpu::ValueOf<In> if_empty) {
  using Pair = sonde_cpu::ValueOf<Out>;
  Pair best(count > 0 ? 0 : 1, count > 0 ? in[0] : if_empty);
  for (Count i = 1; i < count; ++i) best = better(best, Pair(i, in[i]));
  *out = best;
}

template <class Keys, class KeysOut, class Values, class ValuesOut, class Less>
void sort(Keys keys, KeysOut keys_out, Values values, ValuesOut values_out, Count first, Count end,
          Less less) {
  if (first >= end) return;
  std::copy(keys + first, keys + end, keys_out + first);
  std::copy(values + first, values + end, values_out + first);
  serial::stable_sort_by_key(keys_out + first, keys_out + end, values_out + first, less);
}

// The runs of more than one equal item. Returns how many there are.
template <class In, class Offsets, class Lengths>
Count find_runs(In in, Count count, Offsets offsets, Lengths lengths) {
  Count runs = 0;
  for (Count first = 0, end = 0; first < count; first = end) {
    for (end = first + 1; end < count && in[end] == in[first];) ++end;
    if (end - first == 1) continue;
    offsets[runs] = first;
    lengths[runs++] = end - first;
  }
  return runs;
}

template <class In, class Counter, class Choose>
void count_in_bins(In in, Count count, Counter* bins, int size, Choose bin_of) {
  std::fill_n(bins, size, 0);
  for (Count i = 0; i < count; ++i) {
    const Count bin = bin_of(in[i]);
    if (bin >= 0 && bin < size) ++bins[bin];
  }
}

template <class T>
Count even_bin(T sample, T lower, T upper, int bins) {
  if (!(sample >= lower && sample < upper)) return -1;
  if (std::is_floating_point<T>::value)
    return static_cast<Count>((sample - lower) * (T(bins) / (upper - lower)));
  return static_cast<Count>((__int128(sample) - __int128(lower)) * bins /
                            (__int128(upper) - __int128(lower)));
}

template <class... Buffers>
cudaError_t flip(cudaError_t error, const void* storage, Buffers&... buffers) {
  for (int* selector : {&buffers.selector...})
    *selector ^= storage != nullptr && error == cudaSuccess;
  return error;
}

}  // namespace detail

// X(name, Combine, the result for no items)
#define SONDE_CPU_REDUCTIONS(X)                \
  X(Sum, cub::Sum, (detail::Total<In, Out>())) \
  X(Min, cub::Min, detail::Limits<In>::max())  \
  X(Max, cub::Max, detail::Limits<In>::lowest())
#define SONDE_CPU_CHOICES(X)                        \
  X(ArgMin, cub::ArgMin, detail::Limits<In>::max()) \
  X(ArgMax, cub::ArgMax, detail::Limits<In>::lowest())

struct DeviceReduce {
  template <class In, class Out, class Combine, class T>
  static cudaError_t Reduce(SONDE_CPU_STORAGE, In in, Out out, detail::Count count, Combine combine,
                            T initial, SONDE_CPU_STREAM) {
    using Total = std::decay_t<decltype(combine(initial, *in))>;
    SONDE_CPU_RUN(*out = detail::serial::reduce(in, in + count, Total(initial), combine));
  }
  template <class In, class Out, class Combine, class Function, class T>
  static cudaError_t TransformReduce(SONDE_CPU_STORAGE, In in, Out out, detail::Count count,
                                     Combine combine, Function function, T initial,
                                     SONDE_CPU_STREAM) {
    return Reduce(storage, storage_size, detail::serial::through(in, function), out, count, combine,
                  initial, stream);
  }
  template <class Keys, class KeysOut, class In, class Out, class Runs, class Combine>
  static cudaError_t ReduceByKey(SONDE_CPU_STORAGE, Keys keys, KeysOut keys_out, In in, Out out,
                                 Runs runs, Combine combine, detail::Count count,
                                 SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(*runs = detail::serial::reduce_by_key(keys, keys + count, in, keys_out, out,
                                                        Equality(), combine)
                              .first -
                          keys_out);
  }

#define SONDE_CPU_REDUCTION(name, Combine, initial)                                   \
  template <class In, class Out>                                                      \
  static cudaError_t name(SONDE_CPU_STORAGE, In in, Out out, detail::Count count,     \
                          SONDE_CPU_STREAM) {                                         \
    return Reduce(storage, storage_size, in, out, count, Combine(), initial, stream); \
  }
#define SONDE_CPU_CHOICE(name, Better, if_empty)                                  \
  template <class In, class Out>                                                  \
  static cudaError_t name(SONDE_CPU_STORAGE, In in, Out out, detail::Count count, \
                          SONDE_CPU_STREAM) {                                     \
    SONDE_CPU_RUN(detail::choose(in, out, count, Better(), if_empty));            \
  }
  SONDE_CPU_REDUCTIONS(SONDE_CPU_REDUCTION)
  SONDE_CPU_CHOICES(SONDE_CPU_CHOICE)
#undef SONDE_CPU_REDUCTION
#undef SONDE_CPU_CHOICE
};

struct DeviceSegmentedReduce {
  template <class In, class Out, class Begins, class Ends, class Combine, class T>
  static cudaError_t Reduce(SONDE_CPU_STORAGE, In in, Out out, int segments, Begins begins,
                            Ends ends, Combine combine, T initial, SONDE_CPU_STREAM) {
    using Total = std::decay_t<decltype(combine(initial, *in))>;
    SONDE_CPU_RUN(for (int i = 0; i < segments; ++i) out[i] = detail::serial::reduce(
                      in + begins[i], in + std::max<detail::Count>(begins[i], ends[i]),
                      Total(initial), combine));
  }

#define SONDE_CPU_REDUCTION(name, Combine, initial)                                           \
  template <class In, class Out, class Begins, class Ends>                                    \
  static cudaError_t name(SONDE_CPU_STORAGE, In in, Out out, int segments, Begins begins,     \
                          Ends ends, SONDE_CPU_STREAM) {                                      \
    return Reduce(storage, storage_size, in, out, segments, begins, ends, Combine(), initial, \
                  stream);                                                                    \
  }
#define SONDE_CPU_CHOICE(name, Better, if_empty)                                          \
  template <class In, class Out, class Begins, class Ends>                                \
  static cudaError_t name(SONDE_CPU_STORAGE, In in, Out out, int segments, Begins begins, \
                          Ends ends, SONDE_CPU_STREAM) {                                  \
    SONDE_CPU_RUN(for (int i = 0; i < segments; ++i) detail::choose(                      \
        in + begins[i], out + i, ends[i] - begins[i], Better(), if_empty));               \
  }
  SONDE_CPU_REDUCTIONS(SONDE_CPU_REDUCTION)
  SONDE_CPU_CHOICES(SONDE_CPU_CHOICE)
#undef SONDE_CPU_REDUCTION
#undef SONDE_CPU_CHOICE
};

struct DeviceScan {
  template <class In, class Out, class Combine, class T>
  static cudaError_t InclusiveScanInit(SONDE_CPU_STORAGE, In in, Out out, Combine combine,
                                       T initial, detail::Count count, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(T total = initial;
                  for (detail::Count i = 0; i < count; ++i) out[i] = total = combine(total, in[i]));
  }
  template <class Keys, class In, class Out, class Combine, class Equal = Equality>
  static cudaError_t InclusiveScanByKey(SONDE_CPU_STORAGE, Keys keys, In in, Out out,
                                        Combine combine, detail::Count count, Equal equal = {},
                                        SONDE_CPU_STREAM) {
    using Total = std::decay_t<decltype(combine(*in, *in))>;
    const sonde_cpu::TransformIterator<detail::serial::Identity, In, Total> widened(in, {});
    SONDE_CPU_RUN(
        detail::serial::inclusive_scan_by_key(keys, keys + count, widened, out, equal, combine));
  }
  template <class Keys, class In, class Out, class Combine, class T, class Equal = Equality>
  static cudaError_t ExclusiveScanByKey(SONDE_CPU_STORAGE, Keys keys, In in, Out out,
                                        Combine combine, T initial, detail::Count count,
                                        Equal equal = {}, SONDE_CPU_STREAM) {
    using Total = std::decay_t<decltype(combine(initial, *in))>;
    SONDE_CPU_RUN(detail::serial::exclusive_scan_by_key(keys, keys + count, in, out, Total(initial),
                                                        equal, combine));
  }
  template <class Keys, class In, class Out, class Equal = Equality>
  static cudaError_t InclusiveSumByKey(SONDE_CPU_STORAGE, Keys keys, In in, Out out,
                                       detail::Count count, Equal equal = {}, SONDE_CPU_STREAM) {
    return InclusiveScanByKey(storage, storage_size, keys, in, out, Sum(), count, equal, stream);
  }
  template <class Keys, class In, class Out, class Equal = Equality>
  static cudaError_t ExclusiveSumByKey(SONDE_CPU_STORAGE, Keys keys, In in, Out out,
                                       detail::Count count, Equal equal = {}, SONDE_CPU_STREAM) {
    return ExclusiveScanByKey(storage, storage_size, keys, in, out, Sum(), sonde_cpu::ValueOf<In>(),
                              count, equal, stream);
  }
  template <class In, class Out, class Combine>
  static cudaError_t InclusiveScan(SONDE_CPU_STORAGE, In in, Out out, Combine combine,
                                   detail::Count count, SONDE_CPU_STREAM) {
    return InclusiveScanByKey(storage, storage_size, ConstantInputIterator<int>(), in, out, combine,
                              count, Equality(), stream);
  }
  template <class In, class Out, class Combine, class T>
  static cudaError_t ExclusiveScan(SONDE_CPU_STORAGE, In in, Out out, Combine combine, T initial,
                                   detail::Count count, SONDE_CPU_STREAM) {
    return ExclusiveScanByKey(storage, storage_size, ConstantInputIterator<int>(), in, out, combine,
                              initial, count, Equality(), stream);
  }
  template <class In, class Out, class = sonde_cpu::ValueOf<Out>>
  static cudaError_t InclusiveSum(SONDE_CPU_STORAGE, In in, Out out, detail::Count count,
                                  SONDE_CPU_STREAM) {
    return InclusiveScan(storage, storage_size, in, out, Sum(), count, stream);
  }
  template <class In, class Out, class = sonde_cpu::ValueOf<Out>>
  static cudaError_t ExclusiveSum(SONDE_CPU_STORAGE, In in, Out out, detail::Count count,
                                  SONDE_CPU_STREAM) {
    return ExclusiveScan(storage, storage_size, in, out, Sum(), sonde_cpu::ValueOf<In>(), count,
                         stream);
  }
  template <class Data>
  static cudaError_t InclusiveSum(SONDE_CPU_STORAGE, Data data, detail::Count count,
                                  SONDE_CPU_STREAM) {
    return InclusiveSum(storage, storage_size, data, data, count, stream);
  }
  template <class Data>
  static cudaError_t ExclusiveSum(SONDE_CPU_STORAGE, Data data, detail::Count count,
                                  SONDE_CPU_STREAM) {
    return ExclusiveSum(storage, storage_size, data, data, count, stream);
  }
};

// The four forms of a radix sort. `each` sorts the whole, or each segment.
#define SONDE_CPU_SORTS(suffix, is_descending, templated, segment_parameters, bit_parameters,      \
                        each)                                                                      \
  template <class Key, class Value templated>                                                      \
  static cudaError_t SortPairs##suffix(SONDE_CPU_STORAGE, const Key* keys, Key* keys_out,          \
                                       const Value* values, Value* values_out, segment_parameters, \
                                       bit_parameters SONDE_CPU_STREAM) {                          \
    SONDE_CPU_RUN(each(keys, keys_out, values, values_out, is_descending));                        \
  }                                                                                                \
  template <class Key templated>                                                                   \
  static cudaError_t SortKeys##suffix(SONDE_CPU_STORAGE, const Key* keys, Key* keys_out,           \
                                      segment_parameters, bit_parameters SONDE_CPU_STREAM) {       \
    SONDE_CPU_RUN(each(keys, keys_out, keys, sonde_cpu::DiscardIterator(), is_descending));        \
  }                                                                                                \
  template <class Key, class Value templated>                                                      \
  static cudaError_t SortPairs##suffix(SONDE_CPU_STORAGE, DoubleBuffer<Key>& keys,                 \
                                       DoubleBuffer<Value>& values, segment_parameters,            \
                                       bit_parameters SONDE_CPU_STREAM) {                          \
    return detail::flip(SONDE_CPU_CALL(each(keys.Current(), keys.Alternate(), values.Current(),    \
                                            values.Alternate(), is_descending)),                   \
                        storage, keys, values);                                                    \
  }                                                                                                \
  template <class Key templated>                                                                   \
  static cudaError_t SortKeys##suffix(SONDE_CPU_STORAGE, DoubleBuffer<Key>& keys,                  \
                                      segment_parameters, bit_parameters SONDE_CPU_STREAM) {       \
    return detail::flip(SONDE_CPU_CALL(each(keys.Current(), keys.Alternate(), keys.Current(),      \
                                            sonde_cpu::DiscardIterator(), is_descending)),         \
                        storage, keys);                                                            \
  }
#define SONDE_CPU_BITS int begin = 0, int end = 8 * sizeof(Key),
#define SONDE_CPU_OFFSET_TYPES , class Begins, class Ends
#define SONDE_CPU_SEGMENTS detail::Count, int segments, Begins begins, Ends ends
#define SONDE_CPU_WHOLE(keys, keys_out, values, values_out, is_descending) \
  detail::sort(keys, keys_out, values, values_out, 0, count,               \
               detail::RadixOrder{begin, end, is_descending})
#define SONDE_CPU_EACH_SEGMENT(keys, keys_out, values, values_out, is_descending) \
  for (int i = 0; i < segments; ++i)                                              \
  detail::sort(keys, keys_out, values, values_out, begins[i], ends[i],            \
               detail::RadixOrder{begin, end, is_descending})

struct DeviceRadixSort {
  SONDE_CPU_SORTS(, false, , detail::Count count, SONDE_CPU_BITS, SONDE_CPU_WHOLE)
  SONDE_CPU_SORTS(Descending, true, , detail::Count count, SONDE_CPU_BITS, SONDE_CPU_WHOLE)
};

struct DeviceSegmentedRadixSort {
  SONDE_CPU_SORTS(, false, SONDE_CPU_OFFSET_TYPES, SONDE_CPU_SEGMENTS, SONDE_CPU_BITS,
                  SONDE_CPU_EACH_SEGMENT)
  SONDE_CPU_SORTS(Descending, true, SONDE_CPU_OFFSET_TYPES, SONDE_CPU_SEGMENTS, SONDE_CPU_BITS,
                  SONDE_CPU_EACH_SEGMENT)
};

class DeviceSegmentedSort {
  static constexpr int begin = 0;
  static constexpr int end = 64;

 public:
  SONDE_CPU_SORTS(, false, SONDE_CPU_OFFSET_TYPES, SONDE_CPU_SEGMENTS, , SONDE_CPU_EACH_SEGMENT)
  SONDE_CPU_SORTS(Descending, true, SONDE_CPU_OFFSET_TYPES, SONDE_CPU_SEGMENTS, ,
                  SONDE_CPU_EACH_SEGMENT)
};

struct DeviceMergeSort {
#define SONDE_CPU_MERGE_SORTS(prefix)                                                         \
  template <class Keys, class Values, class Less>                                             \
  static cudaError_t prefix##SortPairs(SONDE_CPU_STORAGE, Keys keys, Values values,           \
                                       detail::Count count, Less less, SONDE_CPU_STREAM) {    \
    SONDE_CPU_RUN(detail::serial::stable_sort_by_key(keys, keys + count, values, less));      \
  }                                                                                           \
  template <class Keys, class Less>                                                           \
  static cudaError_t prefix##SortKeys(SONDE_CPU_STORAGE, Keys keys, detail::Count count,      \
                                      Less less, SONDE_CPU_STREAM) {                          \
    SONDE_CPU_RUN(detail::serial::stable_sort(keys, keys + count, less));                     \
  }                                                                                           \
  template <class Keys, class KeysOut, class Less>                                            \
  static cudaError_t prefix##SortKeysCopy(SONDE_CPU_STORAGE, Keys keys, KeysOut keys_out,     \
                                          detail::Count count, Less less, SONDE_CPU_STREAM) { \
    SONDE_CPU_RUN(                                                                            \
        detail::sort(keys, keys_out, keys, sonde_cpu::DiscardIterator(), 0, count, less));    \
  }
  SONDE_CPU_MERGE_SORTS()
  SONDE_CPU_MERGE_SORTS(Stable)
};

struct DeviceMerge {
  template <class A, class B, class Out, class Less = std::less<>>
  static cudaError_t MergeKeys(SONDE_CPU_STORAGE, A a, detail::Count a_count, B b,
                               detail::Count b_count, Out out, Less less = {}, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(std::merge(a, a + a_count, b, b + b_count, out, less));
  }
  template <class A, class AValues, class B, class BValues, class Out, class ValuesOut,
            class Less = std::less<>>
  static cudaError_t MergePairs(SONDE_CPU_STORAGE, A a, AValues a_values, detail::Count a_count,
                                B b, BValues b_values, detail::Count b_count, Out out,
                                ValuesOut values_out, Less less = {}, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(detail::serial::merge_by_key(a, a + a_count, b, b + b_count, a_values, b_values,
                                               out, values_out, less));
  }
};

struct DeviceTransform {
  template <class... In, class Out, class Function>
  static cudaError_t Transform(std::tuple<In...> ins, Out out, detail::Count count,
                               Function function, cudaStream_t stream = nullptr) {
    return each(ins, std::index_sequence_for<In...>(), out, count, function, stream);
  }
  template <class In, class Out, class Function>
  static cudaError_t Transform(In in, Out out, detail::Count count, Function function,
                               cudaStream_t stream = nullptr) {
    return Transform(std::make_tuple(in), out, count, function, stream);
  }

 private:
  template <class Ins, size_t... index, class Out, class Function>
  static cudaError_t each(Ins ins, std::index_sequence<index...>, Out out, detail::Count count,
                          Function function, cudaStream_t stream) {
    return sonde_cpu::run_alone("Transform", stream, [=]() mutable {
      for (detail::Count i = 0; i < count; ++i) out[i] = function(std::get<index>(ins)[i]...);
    });
  }
};

struct DeviceCopy {
  template <class Ins, class Outs, class Sizes>
  static cudaError_t Batched(SONDE_CPU_STORAGE, Ins ins, Outs outs, Sizes sizes,
                             detail::Count count, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(for (detail::Count i = 0; i < count; ++i) std::copy_n(ins[i], sizes[i], outs[i]));
  }
};

struct DeviceMemcpy {
  template <class Ins, class Outs, class Sizes>
  static cudaError_t Batched(SONDE_CPU_STORAGE, Ins ins, Outs outs, Sizes sizes,
                             detail::Count count, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(for (detail::Count i = 0; i < count; ++i)
                      __builtin_memcpy(outs[i], ins[i], sizes[i]));
  }
};

struct DeviceSelect {
  template <class In, class Flags, class Out, class Selected, class Predicate>
  static cudaError_t FlaggedIf(SONDE_CPU_STORAGE, In in, Flags flags, Out out, Selected selected,
                               detail::Count count, Predicate wanted, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(*selected = detail::serial::copy_if(in, in + count, flags, out, wanted) - out);
  }
  template <class In, class Flags, class Out, class Selected>
  static cudaError_t Flagged(SONDE_CPU_STORAGE, In in, Flags flags, Out out, Selected selected,
                             detail::Count count, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(*selected = detail::serial::copy_if(in, in + count, flags, out,
                                                      detail::serial::Identity()) -
                              out);
  }
  template <class In, class Out, class Selected, class Predicate>
  static cudaError_t If(SONDE_CPU_STORAGE, In in, Out out, Selected selected, detail::Count count,
                        Predicate wanted, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(*selected = detail::serial::copy_if(in, in + count, out, wanted) - out);
  }
  template <class In, class Out, class Selected>
  static cudaError_t Unique(SONDE_CPU_STORAGE, In in, Out out, Selected selected,
                            detail::Count count, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(*selected = detail::serial::unique_copy(in, in + count, out) - out);
  }
  template <class Keys, class In, class KeysOut, class Out, class Selected>
  static cudaError_t UniqueByKey(SONDE_CPU_STORAGE, Keys keys, In in, KeysOut keys_out, Out out,
                                 Selected selected, detail::Count count, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(*selected =
                      detail::serial::unique_by_key_copy(keys, keys + count, in, keys_out, out)
                          .first -
                      keys_out);
  }
};

// The items that are not selected fill the output from its end.
struct DevicePartition {
  template <class In, class Flags, class Out, class Selected>
  static cudaError_t Flagged(SONDE_CPU_STORAGE, In in, Flags flags, Out out, Selected selected,
                             detail::Count count, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(*selected =
                      detail::serial::partition_copy(in, in + count, flags, out,
                                                     std::make_reverse_iterator(out + count),
                                                     detail::serial::Identity())
                          .first -
                      out);
  }
  template <class In, class Out, class Selected, class Predicate>
  static cudaError_t If(SONDE_CPU_STORAGE, In in, Out out, Selected selected, detail::Count count,
                        Predicate wanted, SONDE_CPU_STREAM) {
    return Flagged(storage, storage_size, in, detail::serial::through(in, wanted), out, selected,
                   count, stream);
  }
};

struct DeviceAdjacentDifference {
  template <class In, class Out, class Subtract = Difference>
  static cudaError_t SubtractLeftCopy(SONDE_CPU_STORAGE, In in, Out out, detail::Count count,
                                      Subtract subtract = {}, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(std::adjacent_difference(in, in + count, out, subtract));
  }
  template <class In, class Out, class Subtract = Difference>
  static cudaError_t SubtractRightCopy(SONDE_CPU_STORAGE, In in, Out out, detail::Count count,
                                       Subtract subtract = {}, SONDE_CPU_STREAM) {
    return SubtractLeftCopy(storage, storage_size, std::make_reverse_iterator(in + count),
                            std::make_reverse_iterator(out + count), count, subtract, stream);
  }
  template <class Data, class Subtract = Difference>
  static cudaError_t SubtractLeft(SONDE_CPU_STORAGE, Data data, detail::Count count,
                                  Subtract subtract = {}, SONDE_CPU_STREAM) {
    return SubtractLeftCopy(storage, storage_size, data, data, count, subtract, stream);
  }
  template <class Data, class Subtract = Difference>
  static cudaError_t SubtractRight(SONDE_CPU_STORAGE, Data data, detail::Count count,
                                   Subtract subtract = {}, SONDE_CPU_STREAM) {
    return SubtractRightCopy(storage, storage_size, data, data, count, subtract, stream);
  }
};

// There is one bin fewer than there are levels. A sample outside them is not counted.
struct DeviceHistogram {
  template <class In, class Counter, class Level>
  static cudaError_t HistogramEven(SONDE_CPU_STORAGE, In in, Counter* bins, int levels, Level lower,
                                   Level upper, detail::Count count, SONDE_CPU_STREAM) {
    using Common = std::common_type_t<Level, sonde_cpu::ValueOf<In>>;
    SONDE_CPU_RUN(detail::count_in_bins(in, count, bins, levels - 1, [&](Common sample) {
      return detail::even_bin<Common>(sample, lower, upper, levels - 1);
    }));
  }
  template <class In, class Counter, class Level>
  static cudaError_t HistogramRange(SONDE_CPU_STORAGE, In in, Counter* bins, int levels,
                                    const Level* bounds, detail::Count count, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(detail::count_in_bins(in, count, bins, levels - 1, [&](Level sample) {
      return std::upper_bound(bounds, bounds + levels, sample) - bounds - 1;
    }));
  }
};

struct DeviceFor {
  template <class In, class Function>
  static cudaError_t ForEach(In first, In last, Function function, cudaStream_t stream = nullptr) {
    return sonde_cpu::run_alone(__func__, stream,
                                [=] { detail::serial::for_each(first, last, function); });
  }
  template <class In, class Function>
  static cudaError_t ForEachN(In first, detail::Count count, Function function,
                              cudaStream_t stream = nullptr) {
    return ForEach(first, first + count, function, stream);
  }
  template <class Index, class Function>
  static cudaError_t Bulk(Index count, Function function, cudaStream_t stream = nullptr) {
    return ForEachN(CountingInputIterator<Index>(0), count, function, stream);
  }
};

struct DeviceRunLengthEncode {
  template <class In, class Offsets, class Lengths, class Runs>
  static cudaError_t NonTrivialRuns(SONDE_CPU_STORAGE, In in, Offsets offsets, Lengths lengths,
                                    Runs runs, detail::Count count, SONDE_CPU_STREAM) {
    SONDE_CPU_RUN(*runs = detail::find_runs(in, count, offsets, lengths));
  }
  template <class In, class Out, class Lengths, class Runs>
  static cudaError_t Encode(SONDE_CPU_STORAGE, In in, Out out, Lengths lengths, Runs runs,
                            detail::Count count, SONDE_CPU_STREAM) {
    return DeviceReduce::ReduceByKey(storage, storage_size, in, out,
                                     ConstantInputIterator<detail::Count>(1), lengths, runs, Sum(),
                                     count, stream);
  }
};

}  // namespace cub

#undef SONDE_CPU_STORAGE
#undef SONDE_CPU_STREAM
#undef SONDE_CPU_CALL
#undef SONDE_CPU_RUN
#undef SONDE_CPU_REDUCTIONS
#undef SONDE_CPU_CHOICES
#undef SONDE_CPU_SORTS
#undef SONDE_CPU_BITS
#undef SONDE_CPU_OFFSET_TYPES
#undef SONDE_CPU_SEGMENTS
#undef SONDE_CPU_WHOLE
#undef SONDE_CPU_EACH_SEGMENT
#undef SONDE_CPU_MERGE_SORTS
