// A GPU gives each thread the bytes of a kernel's arguments, and runs no constructor or destructor
// for them. A destructor that frees device memory would otherwise run once for each thread.
#pragma once

#include <type_traits>

namespace sonde_cpu {

struct Glue;

// Whether a call would run code to copy or destroy it. The ABI passes such an object by address.
template <class T>
struct IsObject
    : std::integral_constant<bool, std::is_class<T>::value &&
                                       (!std::is_trivially_destructible<T>::value ||
                                        (std::is_copy_constructible<T>::value &&
                                         !std::is_trivially_copy_constructible<T>::value))> {};

template <class... Types>
struct HasObject : std::false_type {};
template <class First, class... Rest>
struct HasObject<First, Rest...>
    : std::conditional_t<IsObject<First>::value, std::true_type, HasObject<Rest...>> {};

template <class T, class = Glue>
struct ObjectBytes {
  ObjectBytes(const T& object) {
    __builtin_memcpy(bytes, static_cast<const void*>(__builtin_addressof(object)), sizeof bytes);
  }
  alignas(T) char bytes[sizeof(T)];
};

template <class T>
using Passed = std::conditional_t<IsObject<T>::value, ObjectBytes<T>&&, T>;

// The same kernel, to be called without those constructors and destructors.
template <class... Parameters>
__attribute__((always_inline)) inline auto taking_bytes(void (*kernel)(Parameters...))
    -> void (*)(Passed<Parameters>...) {
  return reinterpret_cast<void (*)(Passed<Parameters>...)>(reinterpret_cast<void (*)()>(kernel));
}

}  // namespace sonde_cpu
