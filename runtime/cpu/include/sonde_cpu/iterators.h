// The iterators that compute their values, for Thrust and CUB.
#pragma once

#include <cstddef>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

#include "entry_points.h"

namespace sonde_cpu {

template <class Iterator>
using ValueOf = typename std::iterator_traits<Iterator>::value_type;
template <class Iterator>
using ReferenceOf = typename std::iterator_traits<Iterator>::reference;

// Algorithms that are given one of these run on the device.
struct DeviceIterator {};

// Makes a random-access iterator of a Derived with `read()`, `advance(n)` and `position()`.
template <class Derived, class Value, class Reference = Value>
struct Facade : DeviceIterator {
  using value_type = Value;
  using reference = Reference;
  using pointer = std::remove_reference_t<Reference>*;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::random_access_iterator_tag;

  Reference operator*() const { return self().read(); }
  Reference operator[](difference_type n) const { return *(self() + n); }
  Derived& operator+=(difference_type n) {
    static_cast<Derived&>(*this).advance(n);
    return static_cast<Derived&>(*this);
  }
  Derived& operator-=(difference_type n) { return *this += -n; }
  Derived& operator++() { return *this += 1; }
  Derived& operator--() { return *this -= 1; }
  Derived operator++(int) { return ++*this - 1; }
  Derived operator--(int) { return --*this + 1; }

  friend Derived operator+(Derived a, difference_type n) { return a += n; }
  friend Derived operator+(difference_type n, Derived a) { return a += n; }
  friend Derived operator-(Derived a, difference_type n) { return a -= n; }
  friend difference_type operator-(const Derived& a, const Derived& b) {
    return static_cast<difference_type>(a.position() - b.position());
  }
  friend bool operator==(const Derived& a, const Derived& b) { return a - b == 0; }
  friend bool operator!=(const Derived& a, const Derived& b) { return a - b != 0; }
  friend bool operator<(const Derived& a, const Derived& b) { return a - b < 0; }
  friend bool operator>(const Derived& a, const Derived& b) { return a - b > 0; }
  friend bool operator<=(const Derived& a, const Derived& b) { return a - b <= 0; }
  friend bool operator>=(const Derived& a, const Derived& b) { return a - b >= 0; }

 private:
  const Derived& self() const { return static_cast<const Derived&>(*this); }
};

// One that moves as its Base does.
template <class Derived, class Base, class Value, class Reference = Value>
struct Adaptor : Facade<Derived, Value, Reference> {
  explicit Adaptor(Base base = Base()) : base_(base) {}
  Base base() const { return base_; }
  Base position() const { return base_; }
  void advance(std::ptrdiff_t n) { base_ += n; }

 protected:
  Base base_;
};

template <class T>
struct CountingIterator : Facade<CountingIterator<T>, T> {
  explicit CountingIterator(T first = T()) : value_(first) {}
  T read() const { return value_; }
  std::ptrdiff_t position() const { return static_cast<std::ptrdiff_t>(value_); }
  void advance(std::ptrdiff_t n) { value_ = static_cast<T>(value_ + n); }

 private:
  T value_;
};

template <class T>
struct ConstantIterator : Adaptor<ConstantIterator<T>, std::ptrdiff_t, T> {
  explicit ConstantIterator(T value = T(), std::ptrdiff_t index = 0)
      : ConstantIterator::Adaptor(index), value_(value) {}
  T read() const { return value_; }

 private:
  T value_;
};

struct Discarded {
  template <class T>
  const Discarded& operator=(const T&) const {
    return *this;
  }
};

struct DiscardIterator : Adaptor<DiscardIterator, std::ptrdiff_t, Discarded> {
  using Adaptor::Adaptor;
  Discarded read() const { return {}; }
};

template <class Function, class Base,
          class Value = std::decay_t<decltype(std::declval<Function&>()(*std::declval<Base>()))>>
struct TransformIterator : Adaptor<TransformIterator<Function, Base, Value>, Base, Value> {
  TransformIterator(Base base, Function function)
      : TransformIterator::Adaptor(base), function_(function) {}
  TransformIterator(const TransformIterator&) = default;
  // A lambda can't be assigned, and iterators over one range have the same function.
  TransformIterator& operator=(const TransformIterator& other) {
    this->base_ = other.base_;
    return *this;
  }
  Value read() const { return function_(*this->base_); }

 private:
  mutable Function function_;
};

template <class Function, class Base>
struct TransformedOutput {
  mutable Function function;
  Base place;

  template <class T>
  void operator=(const T& value) const {
    *place = function(value);
  }
};

template <class Function, class Base>
struct TransformOutputIterator : Adaptor<TransformOutputIterator<Function, Base>, Base, Discarded,
                                         TransformedOutput<Function, Base>> {
  TransformOutputIterator(Base base, Function function)
      : TransformOutputIterator::Adaptor(base), function_(function) {}
  TransformOutputIterator(const TransformOutputIterator&) = default;
  TransformOutputIterator& operator=(const TransformOutputIterator& other) {
    this->base_ = other.base_;
    return *this;
  }
  TransformedOutput<Function, Base> read() const { return {function_, this->base_}; }

 private:
  Function function_;
};

template <class Elements, class Indices>
struct PermutationIterator : Adaptor<PermutationIterator<Elements, Indices>, Indices,
                                     ValueOf<Elements>, ReferenceOf<Elements>> {
  PermutationIterator(Elements elements, Indices indices)
      : PermutationIterator::Adaptor(indices), elements_(elements) {}
  ReferenceOf<Elements> read() const { return elements_[*this->base_]; }

 private:
  Elements elements_;
};

template <class Tuple>
struct ZipIterator;

template <class... Bases>
struct ZipIterator<std::tuple<Bases...>>
    : Facade<ZipIterator<std::tuple<Bases...>>, std::tuple<ValueOf<Bases>...>,
             std::tuple<ReferenceOf<Bases>...>> {
  ZipIterator(std::tuple<Bases...> bases = {}) : bases_(bases) {}
  const std::tuple<Bases...>& get_iterator_tuple() const { return bases_; }
  std::tuple<ReferenceOf<Bases>...> read() const {
    return read(std::index_sequence_for<Bases...>());
  }
  auto position() const { return std::get<0>(bases_); }
  void advance(std::ptrdiff_t n) { advance(n, std::index_sequence_for<Bases...>()); }

 private:
  template <size_t... i>
  std::tuple<ReferenceOf<Bases>...> read(std::index_sequence<i...>) const {
    return std::tuple<ReferenceOf<Bases>...>(*std::get<i>(bases_)...);
  }
  template <size_t... i>
  void advance(std::ptrdiff_t n, std::index_sequence<i...>) {
    bases_ = std::tuple<Bases...>(std::get<i>(bases_) + n...);
  }

  std::tuple<Bases...> bases_;
};

}  // namespace sonde_cpu
