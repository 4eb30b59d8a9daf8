// device_ptr, device_vector and host_vector.
#pragma once

#include <initializer_list>
#include <new>
#include <vector>

#include "algorithms.h"

namespace thrust {

template <class T>
struct device_ptr
    : sonde_cpu::Adaptor<device_ptr<T>, T*, std::remove_cv_t<T>, std::add_lvalue_reference_t<T>> {
  device_ptr(std::nullptr_t = nullptr) {}
  template <class U>
  explicit device_ptr(U* raw) : device_ptr::Adaptor(static_cast<T*>(raw)) {}
  template <class U, class = std::enable_if_t<std::is_convertible<U*, T*>::value>>
  device_ptr(const device_ptr<U>& other) : device_ptr(other.get()) {}

  T* get() const { return this->base_; }
  T* operator->() const { return &read(); }
  explicit operator bool() const { return get() != nullptr; }
  std::add_lvalue_reference_t<T> read() const {
    sonde_cpu_expose(get());
    return *get();
  }
};

template <class T>
using device_reference = T&;

template <class T>
device_ptr<T> device_pointer_cast(T* raw) {
  return device_ptr<T>(raw);
}
template <class T>
device_ptr<T> device_pointer_cast(device_ptr<T> pointer) {
  return pointer;
}
template <class T>
T* raw_pointer_cast(device_ptr<T> pointer) {
  return pointer.get();
}
template <class T>
T* raw_pointer_cast(T* raw) {
  return raw;
}
template <class T>
T& raw_reference_cast(T& reference) {
  return reference;
}

template <class T>
device_ptr<T> device_malloc(size_t count) {
  T* raw = nullptr;
  if (count > static_cast<size_t>(-1) / sizeof(T) ||
      cudaMalloc(&raw, count * sizeof(T)) != cudaSuccess)
    throw std::bad_alloc();
  return device_ptr<T>(raw);
}
inline device_ptr<void> device_malloc(size_t bytes) {
  return device_ptr<void>(device_malloc<char>(bytes).get());
}
template <class T>
void device_free(device_ptr<T> pointer) {
  cudaFree(pointer.get());
}

template <class T>
device_ptr<T> device_new(size_t count = 1) {
  const device_ptr<T> made = device_malloc<T>(count);
  thrust::uninitialized_fill_n(made, count, T());
  return made;
}
template <class T>
void device_delete(device_ptr<T> pointer, size_t count = 1) {
  thrust::for_each_n(pointer, count, [](T& value) { value.~T(); });
  device_free(pointer);
}

template <class T>
struct device_allocator {
  using value_type = T;
  using pointer = device_ptr<T>;
  using size_type = size_t;
  template <class U>
  struct rebind {
    using other = device_allocator<U>;
  };

  pointer allocate(size_t count) { return device_malloc<T>(count); }
  void deallocate(pointer memory, size_t) { device_free(memory); }
};
template <class T>
using device_malloc_allocator = device_allocator<T>;

template <class T>
struct universal_allocator : device_allocator<T> {
  device_ptr<T> allocate(size_t count) {
    T* raw = nullptr;
    if (count > static_cast<size_t>(-1) / sizeof(T) ||
        cudaMallocManaged(&raw, count * sizeof(T)) != cudaSuccess)
      throw std::bad_alloc();
    return device_ptr<T>(raw);
  }
};
template <class T>
using universal_ptr = device_ptr<T>;

// It keeps no spare capacity unless asked to, so that a check sees an overrun by one.
template <class T, class Memory = device_allocator<T>>
class device_vector {
 public:
  using value_type = T;
  using size_type = size_t;
  using difference_type = std::ptrdiff_t;
  using reference = T&;
  using const_reference = const T&;
  using iterator = device_ptr<T>;
  using const_iterator = device_ptr<const T>;
  using pointer = iterator;
  using const_pointer = const_iterator;
  using reverse_iterator = std::reverse_iterator<iterator>;

  device_vector() = default;
  explicit device_vector(size_t count, const T& value = T()) { resize(count, value); }
  template <class In, class = sonde_cpu::ValueOf<In>>
  device_vector(In first, In last) {
    insert(end(), first, last);
  }
  device_vector(std::initializer_list<T> values) : device_vector(values.begin(), values.end()) {}
  template <class U, class Allocator>
  device_vector(const std::vector<U, Allocator>& other)
      : device_vector(other.begin(), other.end()) {}
  template <class U, class Other>
  device_vector(const device_vector<U, Other>& other) : device_vector(other.begin(), other.end()) {}
  device_vector(const device_vector& other) : device_vector(other.begin(), other.end()) {}
  device_vector(device_vector&& other) noexcept { swap(other); }
  // Pointers stay valid when the contents fit.
  device_vector& operator=(const device_vector& other) {
    if (this != &other) assign(other.begin(), other.end());
    return *this;
  }
  template <class U, class Allocator>
  device_vector& operator=(const std::vector<U, Allocator>& other) {
    assign(other.begin(), other.end());
    return *this;
  }
  device_vector& operator=(device_vector&& other) noexcept {
    swap(other);
    return *this;
  }
  ~device_vector() { release(data_); }

  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  iterator data() { return data_; }
  const_iterator data() const { return data_; }
  iterator begin() { return data_; }
  iterator end() { return data_ + size_; }
  const_iterator begin() const { return data_; }
  const_iterator end() const { return data_ + size_; }
  const_iterator cbegin() const { return begin(); }
  const_iterator cend() const { return end(); }
  reverse_iterator rbegin() { return reverse_iterator(end()); }
  reverse_iterator rend() { return reverse_iterator(begin()); }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }
  T& front() { return data_[0]; }
  const T& front() const { return data_[0]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void reserve(size_t count) {
    if (count > capacity_) reallocate(count);
  }
  void shrink_to_fit() { reallocate(size_); }
  void clear() { size_ = 0; }
  void resize(size_t count, T value = T()) {
    reserve(count);
    if (count > size_) thrust::fill(end(), data_ + count, value);
    size_ = count;
  }
  void assign(size_t count, T value) {
    clear();
    resize(count, value);
  }
  template <class In, class = sonde_cpu::ValueOf<In>>
  void assign(In first, In last) {
    clear();
    insert(end(), first, last);
  }
  void push_back(T value) {
    if (size_ == capacity_) reserve(2 * size_);
    resize(size_ + 1, value);
  }
  void pop_back() { --size_; }
  template <class In, class = sonde_cpu::ValueOf<In>>
  iterator insert(iterator place, In first, In last) {
    const size_t index = place - data_;
    const size_t count = std::distance(first, last);
    reserve(size_ + count);
    if (index < size_)
      cudaMemcpy((data_ + index + count).get(), (data_ + index).get(), (size_ - index) * sizeof(T),
                 cudaMemcpyDeviceToDevice);
    if (count > 0) thrust::copy(first, last, data_ + index);
    size_ += count;
    return data_ + index;
  }
  iterator insert(iterator place, T value) { return insert(place, &value, &value + 1); }
  iterator erase(iterator first, iterator last) {
    size_ = thrust::copy(last, end(), first) - data_;
    return first;
  }
  iterator erase(iterator place) { return erase(place, place + 1); }
  void swap(device_vector& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  void reallocate(size_t count) {
    const iterator old = std::exchange(data_, iterator(raw_pointer_cast(memory_.allocate(count))));
    if (size_ > 0) thrust::copy(old, old + size_, data_);
    release(old);
    capacity_ = count;
  }

  void release(iterator first) {
    using Given = decltype(memory_.allocate(0));
    if (first) memory_.deallocate(Given(first.get()), capacity_);
  }

  Memory memory_;
  iterator data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

template <class T>
using universal_vector = device_vector<T, universal_allocator<T>>;

template <class T, class Allocator = std::allocator<T>>
class host_vector : public std::vector<T, Allocator> {
  using Base = std::vector<T, Allocator>;

 public:
  using Base::Base;
  host_vector() = default;
  template <class U, class Other>
  host_vector(const std::vector<U, Other>& other) : Base(other.begin(), other.end()) {}
  template <class U, class Other>
  host_vector(const device_vector<U, Other>& other) {
    *this = other;
  }
  template <class U, class Other>
  host_vector& operator=(const device_vector<U, Other>& other) {
    this->resize(other.size());
    thrust::copy(other.begin(), other.end(), this->begin());
    return *this;
  }
};

template <class A, class B>
bool operator==(const device_vector<A>& a, const device_vector<B>& b) {
  return a.size() == b.size() && thrust::equal(a.begin(), a.end(), b.begin());
}
template <class A, class B>
bool operator==(const device_vector<A>& a, const std::vector<B>& b) {
  return a.size() == b.size() && thrust::equal(a.begin(), a.end(), b.begin());
}
template <class A, class B>
bool operator==(const std::vector<A>& a, const device_vector<B>& b) {
  return b == a;
}
template <class A, class B>
bool operator!=(const device_vector<A>& a, const device_vector<B>& b) {
  return !(a == b);
}

}  // namespace thrust
