// Thrust's algorithms as plain loops, with Thrust's parameters. CUB's use them too. They only read
// and assign through their iterators, so zipped ones work.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "iterators.h"

namespace sonde_cpu {
namespace serial {

using std::all_of;
using std::any_of;
using std::copy;
using std::copy_n;
using std::count;
using std::count_if;
using std::equal;
using std::equal_range;
using std::fill;
using std::fill_n;
using std::find;
using std::find_if;
using std::find_if_not;
using std::generate;
using std::generate_n;
using std::inner_product;
using std::is_partitioned;
using std::is_sorted;
using std::is_sorted_until;
using std::max_element;
using std::merge;
using std::min_element;
using std::minmax_element;
using std::mismatch;
using std::none_of;
using std::partition_point;
using std::remove;
using std::remove_copy;
using std::replace;
using std::replace_copy;
using std::reverse_copy;
using std::set_difference;
using std::set_intersection;
using std::set_symmetric_difference;
using std::set_union;
using std::transform;
using std::uninitialized_copy;
using std::uninitialized_copy_n;
using std::uninitialized_fill;
using std::uninitialized_fill_n;
using std::unique;

// The standard one reads its output, which may only be for writing.
template <class In, class Out, class Equal = std::equal_to<>>
Out unique_copy(In first, In last, Out out, Equal equal = {}) {
  for (In run = first; first != last; ++first) {
    if (first != run && equal(*run, *first)) continue;
    *out++ = *(run = first);
  }
  return out;
}

struct Identity {
  template <class T>
  T operator()(T value) const {
    return value;
  }
};

template <class In, class Function>
In for_each(In first, In last, Function function) {
  for (; first != last; ++first) function(*first);
  return last;
}

template <class In, class Size, class Function>
In for_each_n(In first, Size count, Function function) {
  return serial::for_each(first, first + count, function);
}

template <class Out, class Function>
void tabulate(Out first, Out last, Function function) {
  for (std::ptrdiff_t i = 0; i < last - first; ++i) first[i] = function(i);
}

template <class Out, class T = ValueOf<Out>>
void sequence(Out first, Out last, T start = 0, T step = 1) {
  serial::tabulate(first, last, [&](std::ptrdiff_t i) { return start + step * static_cast<T>(i); });
}

template <class In, class Stencil, class Out, class Function, class Predicate>
Out transform_if(In first, In last, Stencil stencil, Out out, Function function, Predicate wanted) {
  for (; first != last; ++first, ++stencil, ++out) {
    if (wanted(*stencil)) *out = function(*first);
  }
  return out;
}

template <class A, class B, class Stencil, class Out, class Function, class Predicate>
Out transform_if(A first, A last, B other, Stencil stencil, Out out, Function function,
                 Predicate wanted) {
  for (; first != last; ++first, ++other, ++stencil, ++out) {
    if (wanted(*stencil)) *out = function(*first, *other);
  }
  return out;
}

template <class In, class Out, class Function, class Predicate>
Out transform_if(In first, In last, Out out, Function function, Predicate wanted) {
  return serial::transform_if(first, last, first, out, function, wanted);
}

template <class In, class Stencil, class Out, class Predicate>
Out copy_if(In first, In last, Stencil stencil, Out out, Predicate wanted) {
  for (; first != last; ++first, ++stencil) {
    if (wanted(*stencil)) *out++ = *first;
  }
  return out;
}

template <class In, class Out, class Predicate>
Out copy_if(In first, In last, Out out, Predicate wanted) {
  return serial::copy_if(first, last, first, out, wanted);
}

template <class In, class Stencil, class Out, class Predicate>
Out remove_copy_if(In first, In last, Stencil stencil, Out out, Predicate unwanted) {
  return serial::copy_if(first, last, stencil, out, [&](auto&& value) { return !unwanted(value); });
}

template <class In, class Stencil, class Predicate>
In remove_if(In first, In last, Stencil stencil, Predicate unwanted) {
  return serial::remove_copy_if(first, last, stencil, first, unwanted);
}

template <class In, class Stencil, class Out, class Predicate, class T>
Out replace_copy_if(In first, In last, Stencil stencil, Out out, Predicate replaced, T value) {
  for (; first != last; ++first, ++stencil, ++out) {
    if (replaced(*stencil)) {
      *out = value;
    } else {
      *out = *first;
    }
  }
  return out;
}

template <class In, class Stencil, class Predicate, class T>
void replace_if(In first, In last, Stencil stencil, Predicate replaced, T value) {
  serial::transform_if(
      first, last, stencil, first, [&](auto&&) { return value; }, replaced);
}

template <class In, class Stencil, class Yes, class No, class Predicate>
std::pair<Yes, No> partition_copy(In first, In last, Stencil stencil, Yes yes, No no,
                                  Predicate wanted) {
  for (; first != last; ++first, ++stencil) {
    if (wanted(*stencil)) {
      *yes++ = *first;
    } else {
      *no++ = *first;
    }
  }
  return {yes, no};
}

template <class In, class Stencil, class Predicate>
In stable_partition(In first, In last, Stencil stencil, Predicate wanted) {
  std::vector<ValueOf<In>> yes, no;
  serial::partition_copy(first, last, stencil, std::back_inserter(yes), std::back_inserter(no),
                         wanted);
  const In middle = std::copy(yes.begin(), yes.end(), first);
  std::copy(no.begin(), no.end(), middle);
  return middle;
}

// Without a stencil, the input is its own.
template <class In, class Out, class Predicate>
Out remove_copy_if(In first, In last, Out out, Predicate unwanted) {
  return serial::remove_copy_if(first, last, first, out, unwanted);
}
template <class In, class Predicate>
In remove_if(In first, In last, Predicate unwanted) {
  return serial::remove_if(first, last, first, unwanted);
}
template <class In, class Out, class Predicate, class T>
Out replace_copy_if(In first, In last, Out out, Predicate replaced, T value) {
  return serial::replace_copy_if(first, last, first, out, replaced, value);
}
template <class In, class Predicate, class T>
void replace_if(In first, In last, Predicate replaced, T value) {
  serial::replace_if(first, last, first, replaced, value);
}
template <class In, class Yes, class No, class Predicate>
std::pair<Yes, No> partition_copy(In first, In last, Yes yes, No no, Predicate wanted) {
  return serial::partition_copy(first, last, first, yes, no, wanted);
}
template <class In, class Predicate>
In stable_partition(In first, In last, Predicate wanted) {
  return serial::stable_partition(first, last, first, wanted);
}

template <class... Arguments>
auto partition(Arguments... arguments) {
  return serial::stable_partition(arguments...);
}
template <class... Arguments>
auto stable_partition_copy(Arguments... arguments) {
  return serial::partition_copy(arguments...);
}

template <class A, class B, class AValues, class BValues, class KeysOut, class Out,
          class Less = std::less<>>
std::pair<KeysOut, Out> merge_by_key(A a, A a_end, B b, B b_end, AValues a_value, BValues b_value,
                                     KeysOut keys_out, Out out, Less less = {}) {
  for (; a != a_end || b != b_end; ++keys_out, ++out) {
    if (a == a_end || (b != b_end && less(*b, *a))) {
      *keys_out = *b++;
      *out = *b_value++;
    } else {
      *keys_out = *a++;
      *out = *a_value++;
    }
  }
  return {keys_out, out};
}

template <class In, class Out, class Engine>
void shuffle_copy(In first, In last, Out out, Engine& engine) {
  std::vector<ValueOf<In>> values(first, last);
  std::shuffle(values.begin(), values.end(), engine);
  std::copy(values.begin(), values.end(), out);
}

template <class In>
void reverse(In first, In last) {
  const std::vector<ValueOf<In>> values(first, last);
  std::copy(values.rbegin(), values.rend(), first);
}

template <class A, class B>
B swap_ranges(A first, A last, B other) {
  const std::vector<ValueOf<A>> values(first, last);
  std::copy_n(other, last - first, first);
  return std::copy(values.begin(), values.end(), other);
}

template <class Map, class In, class Out>
Out gather(Map first, Map last, In in, Out out) {
  for (; first != last; ++first, ++out) *out = in[*first];
  return out;
}

template <class Map, class Stencil, class In, class Out, class Predicate = Identity>
Out gather_if(Map first, Map last, Stencil stencil, In in, Out out, Predicate wanted = {}) {
  return serial::transform_if(
      first, last, stencil, out, [&](auto index) -> ValueOf<In> { return in[index]; }, wanted);
}

template <class In, class Map, class Out>
void scatter(In first, In last, Map map, Out out) {
  for (; first != last; ++first, ++map) out[*map] = *first;
}

template <class In, class Map, class Stencil, class Out, class Predicate = Identity>
void scatter_if(In first, In last, Map map, Stencil stencil, Out out, Predicate wanted = {}) {
  for (; first != last; ++first, ++map, ++stencil) {
    if (wanted(*stencil)) out[*map] = *first;
  }
}

// Pairs are combined as a tree, as on a GPU: a running sum of floats would stall at 2^24.
template <class T, class In, class Combine>
T total_of(In first, std::ptrdiff_t count, Combine& combine) {
  if (count == 1) return *first;
  const T left = serial::total_of<T>(first, count / 2, combine);
  const T right = serial::total_of<T>(first + count / 2, count - count / 2, combine);
  return combine(left, right);
}

template <class In, class T = ValueOf<In>, class Combine = std::plus<>>
T reduce(In first, In last, T initial = T(), Combine combine = {}) {
  if (first == last) return initial;
  const T total = serial::total_of<T>(first, last - first, combine);
  return combine(initial, total);
}

template <class In, class Function>
TransformIterator<Function, In> through(In in, Function function) {
  return {in, function};
}

template <class In, class Function, class T, class Combine>
T transform_reduce(In first, In last, Function function, T initial, Combine combine) {
  return serial::reduce(through(first, function), through(last, function), initial, combine);
}

template <class Keys, class In, class Out, class Equal = std::equal_to<>,
          class Combine = std::plus<>>
Out inclusive_scan_by_key(Keys key, Keys last, In in, Out out, Equal equal = {},
                          Combine combine = {}) {
  while (key != last) {
    ValueOf<Keys> previous = *key;
    ValueOf<In> total = *in;
    for (*out = total; ++in, ++out, ++key != last && equal(previous, ValueOf<Keys>(*key));
         *out = total) {
      previous = *key;
      total = combine(total, *in);
    }
  }
  return out;
}

template <class Keys, class In, class Out, class T = ValueOf<In>, class Equal = std::equal_to<>,
          class Combine = std::plus<>>
Out exclusive_scan_by_key(Keys key, Keys last, In in, Out out, T initial = T(), Equal equal = {},
                          Combine combine = {}) {
  for (T total = initial; key != last; ++in, ++out) {
    const ValueOf<Keys> previous = *key;
    const T next = combine(total, *in);
    *out = total;
    total = ++key != last && equal(previous, ValueOf<Keys>(*key)) ? next : initial;
  }
  return out;
}

template <class In, class Out, class Combine = std::plus<>>
Out inclusive_scan(In first, In last, Out out, Combine combine = {}) {
  const ConstantIterator<int> key;
  return serial::inclusive_scan_by_key(key, key + (last - first), first, out, std::equal_to<>(),
                                       combine);
}

template <class In, class Out, class T = ValueOf<In>, class Combine = std::plus<>>
Out exclusive_scan(In first, In last, Out out, T initial = T(), Combine combine = {}) {
  const ConstantIterator<int> key;
  return serial::exclusive_scan_by_key(key, key + (last - first), first, out, initial,
                                       std::equal_to<>(), combine);
}

template <class In, class Out, class Function, class Combine>
Out transform_inclusive_scan(In first, In last, Out out, Function function, Combine combine) {
  return serial::inclusive_scan(through(first, function), through(last, function), out, combine);
}

template <class In, class Out, class Function, class T, class Combine>
Out transform_exclusive_scan(In first, In last, Out out, Function function, T initial,
                             Combine combine) {
  return serial::exclusive_scan(through(first, function), through(last, function), out, initial,
                                combine);
}

template <class In, class Out, class Combine = std::minus<>>
Out adjacent_difference(In first, In last, Out out, Combine combine = {}) {
  return std::adjacent_difference(first, last, out, combine);
}

template <class Keys, class In, class KeysOut, class Out, class Equal = std::equal_to<>,
          class Combine = std::plus<>>
std::pair<KeysOut, Out> reduce_by_key(Keys key, Keys last, In in, KeysOut keys_out, Out out,
                                      Equal equal = {}, Combine combine = {}) {
  for (std::ptrdiff_t count = 1; key != last; key += count, in += count, ++keys_out, ++out) {
    for (count = 1;
         count < last - key && equal(ValueOf<Keys>(key[count - 1]), ValueOf<Keys>(key[count]));)
      ++count;
    *out = serial::total_of<ValueOf<In>>(in, count, combine);
    *keys_out = *key;
  }
  return {keys_out, out};
}

template <class Keys, class In, class KeysOut, class Out, class Equal = std::equal_to<>>
std::pair<KeysOut, Out> unique_by_key_copy(Keys first, Keys last, In in, KeysOut keys_out, Out out,
                                           Equal equal = {}) {
  return serial::reduce_by_key(first, last, in, keys_out, out, equal,
                               [](auto kept, auto) { return kept; });
}

template <class Keys, class In, class Equal = std::equal_to<>>
std::pair<Keys, In> unique_by_key(Keys first, Keys last, In in, Equal equal = {}) {
  return serial::unique_by_key_copy(first, last, in, first, in, equal);
}

template <class Keys, class Values, class Less = std::less<>>
void stable_sort_by_key(Keys first, Keys last, Values values, Less less = {}) {
  using Pair = std::pair<ValueOf<Keys>, ValueOf<Values>>;
  std::vector<Pair> pairs;
  pairs.reserve(last - first);
  for (std::ptrdiff_t i = 0; i < last - first; ++i) pairs.emplace_back(first[i], values[i]);
  std::stable_sort(pairs.begin(), pairs.end(),
                   [&](const Pair& a, const Pair& b) { return less(a.first, b.first); });
  for (const Pair& pair : pairs) {
    *first++ = pair.first;
    *values++ = pair.second;
  }
}

template <class Keys, class Values, class Less = std::less<>>
void sort_by_key(Keys first, Keys last, Values values, Less less = {}) {
  serial::stable_sort_by_key(first, last, values, less);
}

template <class Keys, class Less = std::less<>>
void stable_sort(Keys first, Keys last, Less less = {}) {
  serial::stable_sort_by_key(first, last, DiscardIterator(), less);
}

template <class Keys, class Less = std::less<>>
void sort(Keys first, Keys last, Less less = {}) {
  serial::stable_sort(first, last, less);
}

// Each search takes one value, or a range of values and somewhere to put the answers.
#define SONDE_CPU_SEARCH(name, answer)                                                    \
  using std::name;                                                                        \
  template <class In, class Values, class Out, class Less = std::less<>>                  \
  Out name(In first, In last, Values value, Values values_end, Out out, Less less = {}) { \
    for (; value != values_end; ++value, ++out)                                           \
      *out = std::name(first, last, *value, less) answer;                                 \
    return out;                                                                           \
  }
SONDE_CPU_SEARCH(lower_bound, -first)
SONDE_CPU_SEARCH(upper_bound, -first)
SONDE_CPU_SEARCH(binary_search, )
#undef SONDE_CPU_SEARCH

}  // namespace serial
}  // namespace sonde_cpu
