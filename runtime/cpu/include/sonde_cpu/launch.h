// What a launch turns into. `sonde cc` writes `kernel<<<config>>>(arguments)` as
//
//   launcher("kernel", call, address, Config(config))(arguments)
//
// where `call` is a generic lambda that calls the kernel, so that overloads, deduction and default
// arguments work, and `address` is one that compiles only if the name means a single function.
#pragma once

#include <type_traits>
#include <utility>

#include "../device_launch_parameters.h"
#include "objects.h"

#ifndef SONDE_CPU_CHECKABLE
#define SONDE_CPU_CHECKABLE false
#endif

// Glue runs once for each kernel thread, and nobody steps through it.
#ifdef __OPTIMIZE__
#define SONDE_CPU_FAST
#else
#define SONDE_CPU_FAST __attribute__((optimize("O2", "no-omit-frame-pointer")))
#endif

// A kernel that uses fused multiply-adds can be inlined only into a function that may too.
#ifdef SONDE_CPU_FUSES
#define SONDE_CPU_FUSING __attribute__((target("fma")))
#else
#define SONDE_CPU_FUSING
#endif

namespace sonde_cpu {

// Marks the functions that stand between the runtime and a kernel: it is in their mangled names.
struct Glue {
  template <class... Parameters>
  static auto address(void (*kernel)(Parameters...)) -> void (*)(Parameters...) {
    return kernel;
  }
};

// The loader allocates a library's thread-local data at its first use. Doing that before the kernel
// starts lets a debugger read __shared__ variables on its first line.
__attribute__((visibility("hidden"))) inline void* allocate_shared() {
  static __thread char anchor;
  return &anchor;
}

template <class Thread, class = Glue>
SONDE_CPU_FAST SONDE_CPU_FUSING void run_thread(void* thread) {
  (*static_cast<Thread*>(thread))();
}

template <class Thread, class = Glue>
SONDE_CPU_FUSING void run_row(void* closure, Row* row) {
  Thread thread = *static_cast<Thread*>(closure);
  int* const current = row->current;
  const int first = *current - static_cast<int>(threadIdx.x);
  for (unsigned int x = threadIdx.x; x < row->end; ++x) {
    *current = first + static_cast<int>(x);
    threadIdx.x = x;
    thread();
  }
}

template <class Thread>
cudaError_t launch(Glue, const char* name, const void* address, const Config& config, Thread thread,
                   bool can_repeat = SONDE_CPU_CHECKABLE) {
  if (can_repeat) sonde_cpu_note_closure(&thread, sizeof thread);
  Kernel kernel = {name,    address,          &thread,  &run_thread<Thread>,
                   nullptr, &allocate_shared, warpSize, SONDE_CPU_CHECKABLE};
#ifdef __OPTIMIZE__
  // `sonde cc` makes this word false where lanes are told apart by their call paths, or take turns
  // at volatile accesses.
  if (__sonde_cpu_may_inline__) kernel.run_row = &run_row<Thread>;
#endif
  if (sonde_cpu_is_capturing(config.stream))
    return sonde_cpu_capture_launch(&kernel, &config, sizeof thread);
  return sonde_cpu_launch(&kernel, &config);
}

// Runs `work` as the one thread of a kernel, which is how the library's algorithms run.
template <class Work>
cudaError_t run_alone(const char* name, cudaStream_t stream, Work work) {
  if (!sonde_cpu_on_device())
    return launch(Glue(), name, nullptr, Config(1, 1, 0, stream), work, false);
  work();
  return cudaSuccess;
}

// A launch copies its arguments. One that can't be copied plainly, such as a buffer that converts
// to a pointer, outlives the launch anyway; a graph keeps its bytes, as on a GPU.
template <class T, class Value = std::decay_t<T>,
          bool = std::is_trivially_copy_constructible<Value>::value>
struct Argument {
  Argument(const Value& given, cudaStream_t) : value(given) {}
  Value value;
};
template <class T, class Value>
struct Argument<T, Value, false> {
  using Given = std::remove_reference_t<T>;
  Argument(Given& given, cudaStream_t stream)
      : value(*static_cast<Given*>(
            sonde_cpu_keep(stream, __builtin_addressof(given), sizeof(Given)))) {}
  Given& value;
};

template <class T>
void note_argument(Glue, int index, const T& value) {
  sonde_cpu_argument(index, &reinterpret_cast<const char&>(value), sizeof value,
                     __PRETTY_FUNCTION__);
}

template <class... Values>
void note_arguments(Glue, const Config& config, const Values&... values) {
  if (sonde_cpu_is_capturing(config.stream)) return;
  int index = 0;
  const int in_order[] = {index, (note_argument(Glue(), index++, values), 0)...};
  (void)in_order;
}

template <class... Parameters>
cudaError_t launch_by_address(const void* kernel, const char* name, const Config& config,
                              void** arguments);

// Lets a program read a captured launch's parameters from its node, and launch it with others.
template <class... Parameters>
void keep_parameters(const void* kernel, const char* name, cudaStream_t stream,
                     const Parameters&... parameters) {
  const void* const values[] = {&reinterpret_cast<const char&>(parameters)..., nullptr};
  const size_t sizes[] = {sizeof(Parameters)..., 0};
  sonde_cpu_keep_parameters(stream, values, sizes);
  sonde_cpu_remember_kernel(kernel, name, &launch_by_address<Parameters...>);
}

template <class... Types>
constexpr bool are_plain() {
  const bool each[] = {true, (std::is_trivially_copy_constructible<Types>::value &&
                              !std::is_reference<Types>::value)...};
  for (const bool is_plain : each) {
    if (!is_plain) return false;
  }
  return true;
}

// Does nothing unless the parameters are known, all given, and plain to copy.
template <
    class... Parameters, class... Given, class = std::enable_if_t<are_plain<Parameters...>()>,
    class = decltype(std::declval<void (*)(Parameters...)>()(std::declval<const Given&>()...))>
void describe_launch(int, void (*)(Parameters...), const void* kernel, const char* name,
                     cudaStream_t stream, const Given&... given) {
  keep_parameters<Parameters...>(kernel, name, stream, given...);
}
template <class... Anything>
void describe_launch(long, const Anything&...) {}

// Each compiler takes a lambda's attribute on its own side of `mutable`.
#ifdef __clang__
#define SONDE_CPU_INLINED_MUTABLE __attribute__((always_inline)) mutable
#else
#define SONDE_CPU_INLINED_MUTABLE mutable __attribute__((always_inline))
#endif

template <class Call, class Signature = void>
struct Launcher {
  const char* name;
  const void* address;
  Call call;
  Config config;

  template <class... Held>
  void start(Glue, Held... held) const {
    const Call& kernel = call;
    if (sonde_cpu_is_capturing(config.stream))
      describe_launch(0, static_cast<Signature*>(nullptr), address, name, config.stream,
                      held.value...);
    if (SONDE_CPU_CHECKABLE) note_arguments(Glue(), config, held.value...);
    launch(Glue(), name, address, config,
           [kernel, held...]() SONDE_CPU_INLINED_MUTABLE { kernel(Glue(), held.value...); });
  }

  template <class... Given, class = decltype(std::declval<const Call&>()(
                                Glue(), std::declval<std::decay_t<Given>&>()...))>
  __attribute__((noinline)) void operator()(Given&&... given) const {
    start(Glue(), Argument<Given>(given, config.stream)...);
  }
};

// Knowing the parameters, it also takes 0 for a pointer, and braced lists.
template <class Call, class... Parameters>
struct TypedLauncher : Launcher<Call, void(Parameters...)> {
  using Base = Launcher<Call, void(Parameters...)>;
  explicit TypedLauncher(const Base& plain) : Base(plain) {}
  using Base::operator();
  __attribute__((noinline)) void operator()(Parameters... given) const {
    this->start(Glue(), Argument<Parameters>(given, this->config.stream)...);
  }
};

template <class First, class Second>
First choose(std::true_type, First first, Second) {
  return first;
}
template <class First, class Second>
Second choose(std::false_type, First, Second second) {
  return second;
}

// A launch through a local pointer can't refer to that pointer, since a graph would outlive it.
template <class Call, class... Parameters>
struct ByPointer {
  Call call;
  void (*kernel)(Parameters...);
  void (*by_bytes)(Passed<Parameters>...) = taking_bytes(kernel);

  template <class... Given>
  auto operator()(Glue, Given&... given) const -> decltype(by_bytes(given...)) {
    by_bytes(given...);
  }
  template <class... Given, class = std::enable_if_t<(sizeof...(Given) < sizeof...(Parameters))>>
  auto operator()(Glue, Given&... given) const -> decltype(call(Glue(), given...)) {
    call(Glue(), given...);
  }
};

template <class Call, class... Parameters>
auto typed(const Launcher<Call>& plain, void (*kernel)(Parameters...)) {
  using Pointer = ByPointer<Call, Parameters...>;
  using IsDirect =
      std::integral_constant<bool, std::is_empty<Call>::value && !HasObject<Parameters...>::value>;
  using Chosen = std::conditional_t<IsDirect::value, Call, Pointer>;
  const Chosen call = choose(IsDirect(), plain.call, Pointer{plain.call, kernel});
  return TypedLauncher<Chosen, Parameters...>(
      {plain.name, reinterpret_cast<const void*>(kernel), call, plain.config});
}

template <class Call, class Address>
auto resolve(const Launcher<Call>& plain, Address address, int)
    -> decltype(typed(plain, address(Glue()))) {
  return typed(plain, address(Glue()));
}

template <class... Parameters>
struct ExactGlue {
  static auto address(void (*kernel)(Parameters...)) -> void (*)(Parameters...) { return kernel; }
};

// For a template or an overloaded name. Given an object, it looks for the kernel whose parameters
// have just the arguments' types. That overload wins because it is not const.
template <class Call, class Address>
struct DeducingLauncher : Launcher<Call> {
  DeducingLauncher(const Launcher<Call>& plain, Address given)
      : Launcher<Call>(plain), find(given) {}
  using Launcher<Call>::operator();
  template <class... Given,
            class Exact = std::enable_if_t<HasObject<std::decay_t<Given>...>::value,
                                           ExactGlue<std::decay_t<Given>...>>,
            class = decltype(std::declval<Address>()(Exact()))>
  __attribute__((noinline)) void operator()(Given&&... given) {
    typed(*this, find(Exact()))(static_cast<Given&&>(given)...);
  }

  Address find;
};

template <class Call, class Address>
DeducingLauncher<Call, Address> resolve(const Launcher<Call>& plain, Address address, long) {
  return {plain, address};
}

// Not inlined, so that the line of a launch has code of its own to stop on.
template <class Call, class Address>
__attribute__((noinline)) auto launcher(const char* name, Call call, Address address,
                                        const Config& config) {
  return resolve(Launcher<Call>{name, nullptr, call, config}, address, 0);
}

template <class... Parameters>
cudaError_t launch_with(Glue, void (*kernel)(Parameters...), const char* name, const Config& config,
                        Argument<Parameters>... held) {
  if (sonde_cpu_is_capturing(config.stream))
    describe_launch(0, kernel, reinterpret_cast<const void*>(kernel), name, config.stream,
                    held.value...);
  if (SONDE_CPU_CHECKABLE) note_arguments(Glue(), config, held.value...);
  const auto by_bytes = taking_bytes(kernel);
  return launch(Glue(), name, reinterpret_cast<const void*>(kernel), config,
                [=]() mutable { by_bytes(held.value...); });
}

template <class... Parameters, size_t... index>
cudaError_t launch_unpacked(void (*kernel)(Parameters...), const char* name, const Config& config,
                            void** arguments, std::index_sequence<index...>) {
  (void)arguments;
  return launch_with<Parameters...>(
      Glue(), kernel, name, config,
      Argument<Parameters>(*static_cast<std::remove_reference_t<Parameters>*>(arguments[index]),
                           config.stream)...);
}

template <class... Parameters>
cudaError_t launch_by_address(const void* kernel, const char* name, const Config& config,
                              void** arguments) {
  return launch_unpacked(reinterpret_cast<void (*)(Parameters...)>(const_cast<void*>(kernel)), name,
                         config, arguments, std::index_sequence_for<Parameters...>());
}

// Wraps a kernel that is being cast to void*, so that cudaLaunchKernel can still call it.
template <class... Parameters>
auto remembered(const char* name, void (*kernel)(Parameters...)) -> void (*)(Parameters...) {
  sonde_cpu_remember_kernel(reinterpret_cast<const void*>(kernel), name,
                            &launch_by_address<Parameters...>);
  return kernel;
}

template <class Other, class = std::enable_if_t<
                           !std::is_function<std::remove_pointer_t<std::decay_t<Other>>>::value>>
Other&& remembered(const char*, Other&& other) {
  return static_cast<Other&&>(other);
}

}  // namespace sonde_cpu
