// Thrust's function objects that are made from others, and its placeholders, as in `_1 * 2 + _2`.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

namespace thrust {

template <class First = void, class Second = void>
struct project1st {
  template <class A, class B>
  constexpr const A& operator()(const A& a, const B&) const {
    return a;
  }
};

template <class First = void, class Second = void>
struct project2nd {
  template <class A, class B>
  constexpr const B& operator()(const A&, const B& b) const {
    return b;
  }
};

template <class Predicate>
auto not_fn(Predicate predicate) {
  return [predicate](auto&&... all) mutable { return !predicate(all...); };
}
template <class Predicate>
auto not1(Predicate predicate) {
  return thrust::not_fn(predicate);
}
template <class Predicate>
auto not2(Predicate predicate) {
  return thrust::not_fn(predicate);
}

// Calls its function with the elements of a tuple.
template <class Function>
class zip_function {
 public:
  zip_function(Function function = {}) : function_(function) {}

  template <class Tuple>
  decltype(auto) operator()(Tuple&& all) const {
    return call(all, std::make_index_sequence<std::tuple_size<std::decay_t<Tuple>>::value>());
  }

 private:
  template <class Tuple, size_t... i>
  decltype(auto) call(Tuple& all, std::index_sequence<i...>) const {
    return function_(std::get<i>(all)...);
  }

  mutable Function function_;
};

template <class Function>
zip_function<Function> make_zip_function(Function function) {
  return function;
}

namespace placeholders {
namespace detail {

template <class Function>
struct Actor;

template <class T>
struct Constant {
  T value;

  template <class... Arguments>
  T operator()(Arguments&...) const {
    return value;
  }
};

template <size_t index>
struct Argument {
  template <class... Arguments>
  auto& operator()(Arguments&... all) const {
    return std::get<index>(std::tie(all...));
  }
};

template <class T>
Constant<T> function_of(T value) {
  return {value};
}
template <class Function>
Function function_of(Actor<Function> actor) {
  return actor.function;
}

template <class Function>
Actor<Function> actor_of(Function function) {
  return {function};
}

template <class Function>
struct Actor {
  Function function;

  template <class... Arguments>
  auto operator()(Arguments&&... all) const {
    return function(all...);
  }
  template <class Right>
  auto operator=(Right right) const {
    return actor_of(
        [a = function, b = function_of(right)](auto&... all) { return a(all...) = b(all...); });
  }
};

template <class T>
struct IsActor : std::false_type {};
template <class Function>
struct IsActor<Actor<Function>> : std::true_type {};

#define SONDE_CPU_UNARY(symbol)                                                       \
  template <class Function>                                                           \
  auto operator symbol(Actor<Function> actor) {                                       \
    return actor_of([a = actor.function](auto&... all) { return symbol a(all...); }); \
  }
#define SONDE_CPU_BINARY(symbol)                                                     \
  template <class Left, class Right,                                                 \
            class = std::enable_if_t<IsActor<Left>::value || IsActor<Right>::value>> \
  auto operator symbol(Left left, Right right) {                                     \
    return actor_of([a = function_of(left), b = function_of(right)](auto&... all) {  \
      return a(all...) symbol b(all...);                                             \
    });                                                                              \
  }
#define SONDE_CPU_COMPOUND(symbol) SONDE_CPU_BINARY(symbol) SONDE_CPU_BINARY(symbol## =)
// clang-format off
SONDE_CPU_UNARY(+) SONDE_CPU_UNARY(-) SONDE_CPU_UNARY(!) SONDE_CPU_UNARY(~)
SONDE_CPU_UNARY(++) SONDE_CPU_UNARY(--)
SONDE_CPU_COMPOUND(+) SONDE_CPU_COMPOUND(-) SONDE_CPU_COMPOUND(*) SONDE_CPU_COMPOUND(/)
SONDE_CPU_COMPOUND(%) SONDE_CPU_COMPOUND(&) SONDE_CPU_COMPOUND(|) SONDE_CPU_COMPOUND(^)
SONDE_CPU_COMPOUND(<<) SONDE_CPU_COMPOUND(>>) SONDE_CPU_COMPOUND(<) SONDE_CPU_COMPOUND(>)
SONDE_CPU_BINARY(==) SONDE_CPU_BINARY(!=) SONDE_CPU_BINARY(&&) SONDE_CPU_BINARY(||)
#undef SONDE_CPU_UNARY
#undef SONDE_CPU_BINARY
#undef SONDE_CPU_COMPOUND

}  // namespace detail
// clang-format on

constexpr detail::Actor<detail::Argument<0>> _1 = {};
constexpr detail::Actor<detail::Argument<1>> _2 = {};
constexpr detail::Actor<detail::Argument<2>> _3 = {};
constexpr detail::Actor<detail::Argument<3>> _4 = {};

}  // namespace placeholders
}  // namespace thrust
