// The parts of C++20 that cuda::std has in earlier standards too: `span`, `identity` and the
// functions on bits.
#pragma once

#include <cstddef>
#include <limits>
#include <type_traits>

namespace cuda {
namespace std {

constexpr ::std::size_t dynamic_extent = ~::std::size_t{0};

template <class T, ::std::size_t fixed_size = dynamic_extent>
class span {
 public:
  using element_type = T;
  using value_type = ::std::remove_cv_t<T>;
  using size_type = ::std::size_t;
  using pointer = T*;
  using reference = T&;
  using iterator = T*;
  static constexpr size_type extent = fixed_size;

  constexpr span() = default;
  constexpr span(T* first, size_type count) : data_(first), size_(count) {}
  template <class End, class = ::std::enable_if_t<::std::is_pointer<End>::value>>
  constexpr span(T* first, End last) : span(first, static_cast<size_type>(last - first)) {}
  template <size_type count>
  constexpr span(T (&array)[count]) : span(array, count) {}
  template <class Range, class = ::std::enable_if_t<::std::is_convertible<
                             decltype(::std::declval<Range&>().data()), T*>::value>>
  constexpr span(Range&& range) : span(range.data(), range.size()) {}

  constexpr T* data() const { return data_; }
  constexpr size_type size() const { return size_; }
  constexpr size_type size_bytes() const { return size_ * sizeof(T); }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + size_; }
  constexpr T& operator[](size_type index) const { return data_[index]; }
  constexpr T& front() const { return data_[0]; }
  constexpr T& back() const { return data_[size_ - 1]; }
  constexpr span<T> first(size_type count) const { return {data_, count}; }
  constexpr span<T> last(size_type count) const { return {end() - count, count}; }
  constexpr span<T> subspan(size_type offset, size_type count = dynamic_extent) const {
    return {data_ + offset, count == dynamic_extent ? size_ - offset : count};
  }

 private:
  T* data_ = nullptr;
  size_type size_ = 0;
};

struct identity {
  template <class T>
  constexpr T&& operator()(T&& value) const {
    return static_cast<T&&>(value);
  }
};

template <class To, class From>
To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "bit_cast needs types of one size");
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}
template <class T>
constexpr int popcount(T bits) {
  return __builtin_popcountll(bits);
}
template <class T>
constexpr int bit_width(T bits) {
  return bits == 0 ? 0 : 64 - __builtin_clzll(bits);
}
template <class T>
constexpr int countl_zero(T bits) {
  return ::std::numeric_limits<T>::digits - bit_width(bits);
}
template <class T>
constexpr int countr_zero(T bits) {
  return bits == 0 ? ::std::numeric_limits<T>::digits : __builtin_ctzll(bits);
}
template <class T>
constexpr bool has_single_bit(T bits) {
  return popcount(bits) == 1;
}
template <class T>
constexpr T bit_floor(T bits) {
  return bits == 0 ? 0 : static_cast<T>(T{1} << (bit_width(bits) - 1));
}
template <class T>
constexpr T bit_ceil(T bits) {
  return bits <= 1 ? 1 : static_cast<T>(bit_floor(static_cast<T>(bits - 1)) << 1);
}

}  // namespace std
}  // namespace cuda
