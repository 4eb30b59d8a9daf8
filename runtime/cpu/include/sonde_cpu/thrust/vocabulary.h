// Thrust's tuples, function objects and iterators.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <random>

#include "../iterators.h"

#define THRUST_VERSION 200300

namespace thrust {

using std::addressof;
using std::advance;
using std::bit_and;
using std::bit_or;
using std::bit_xor;
using std::distance;
using std::divides;
using std::equal_to;
using std::get;
using std::greater;
using std::greater_equal;
using std::iterator_traits;
using std::less;
using std::less_equal;
using std::logical_and;
using std::logical_not;
using std::logical_or;
using std::make_pair;
using std::make_reverse_iterator;
using std::make_tuple;
using std::max;
using std::min;
using std::minus;
using std::modulus;
using std::multiplies;
using std::negate;
using std::next;
using std::not_equal_to;
using std::pair;
using std::plus;
using std::prev;
using std::reverse_iterator;
using std::swap;
using std::tie;
using std::tuple;
using std::tuple_element;
using std::tuple_size;

namespace random {
using std::minstd_rand;
using std::minstd_rand0;
using std::normal_distribution;
using std::ranlux24;
using std::ranlux48;
using std::uniform_int_distribution;
using std::uniform_real_distribution;
using default_random_engine = minstd_rand;
}  // namespace random
using namespace random;

template <class Argument, class Result>
struct unary_function {
  using argument_type = Argument;
  using result_type = Result;
};

template <class First, class Second, class Result>
struct binary_function {
  using first_argument_type = First;
  using second_argument_type = Second;
  using result_type = Result;
};

// With no type given, each takes any.
#define SONDE_CPU_FUNCTION(name, parameters, result)           \
  template <class T = void>                                    \
  struct name {                                                \
    constexpr T operator() parameters const { return result; } \
  };                                                           \
  template <>                                                  \
  struct name<void> {                                          \
    template <class T>                                         \
    constexpr T operator() parameters const {                  \
      return result;                                           \
    }                                                          \
  };
SONDE_CPU_FUNCTION(identity, (const T& a), a)
SONDE_CPU_FUNCTION(square, (const T& a), a* a)
SONDE_CPU_FUNCTION(minimum, (const T& a, const T& b), b < a ? b : a)
SONDE_CPU_FUNCTION(maximum, (const T& a, const T& b), a < b ? b : a)
#undef SONDE_CPU_FUNCTION

template <class T>
using counting_iterator = sonde_cpu::CountingIterator<T>;
template <class T>
using constant_iterator = sonde_cpu::ConstantIterator<T>;
template <class = void>
using discard_iterator = sonde_cpu::DiscardIterator;
template <class Function, class Base>
using transform_iterator = sonde_cpu::TransformIterator<Function, Base>;
template <class Function, class Base>
using transform_output_iterator = sonde_cpu::TransformOutputIterator<Function, Base>;
template <class Elements, class Indices>
using permutation_iterator = sonde_cpu::PermutationIterator<Elements, Indices>;
template <class Tuple>
using zip_iterator = sonde_cpu::ZipIterator<Tuple>;

template <class Iterator>
struct iterator_value {
  using type = sonde_cpu::ValueOf<Iterator>;
};

template <class Iterator>
struct iterator_difference {
  using type = std::ptrdiff_t;
};

template <class T>
counting_iterator<T> make_counting_iterator(T first) {
  return counting_iterator<T>(first);
}
template <class T>
constant_iterator<T> make_constant_iterator(T value, std::ptrdiff_t index = 0) {
  return constant_iterator<T>(value, index);
}
inline discard_iterator<> make_discard_iterator(std::ptrdiff_t index = 0) {
  return discard_iterator<>(index);
}
template <class Base, class Function>
transform_iterator<Function, Base> make_transform_iterator(Base base, Function function) {
  return {base, function};
}
template <class Base, class Function>
transform_output_iterator<Function, Base> make_transform_output_iterator(Base base,
                                                                         Function function) {
  return {base, function};
}
template <class Elements, class Indices>
permutation_iterator<Elements, Indices> make_permutation_iterator(Elements elements,
                                                                  Indices indices) {
  return {elements, indices};
}
template <class... Bases>
zip_iterator<tuple<Bases...>> make_zip_iterator(tuple<Bases...> bases) {
  return bases;
}
template <class... Bases>
zip_iterator<tuple<Bases...>> make_zip_iterator(Bases... bases) {
  return tuple<Bases...>(bases...);
}

}  // namespace thrust
