// The table through which the driver API launches a module's kernels. `sonde cc -cubin` adds an
// entry after each kernel. Built modules depend on this layout.
#pragma once

#include <initializer_list>

#include "launch.h"

#define SONDE_CPU_KERNEL_SECTION "sonde_cpu_kernels"

namespace sonde_cpu {

struct ParameterLayout {
  unsigned int size;
  unsigned int alignment;
};

template <class Function = void()>
struct alignas(32) ModuleEntry {
  Function* kernel;  // null if a name expression names a variable
  LaunchByAddress launch;
  const ParameterLayout* parameters;
  size_t parameter_count;
};

template <class... Parameters>
struct Signature {
  static constexpr ParameterLayout parameters[] = {{sizeof(Parameters), alignof(Parameters)}...,
                                                   {0, 1}};
};
#if __cplusplus < 201703L
template <class... Parameters>
constexpr ParameterLayout Signature<Parameters...>::parameters[];
#endif

template <class... Parameters>
constexpr ModuleEntry<void(Parameters...)> module_entry(void (*kernel)(Parameters...)) {
  return {kernel, &launch_by_address<Parameters...>, Signature<Parameters...>::parameters,
          sizeof...(Parameters)};
}

constexpr ModuleEntry<> module_entry(const volatile void* /*variable*/) {
  return {};
}

}  // namespace sonde_cpu

// NVRTC appends this to the source for each name expression.
#define SONDE_CPU_NAME_EXPRESSION(number, ...)                                                    \
  extern "C" {                                                                                    \
  auto* sonde_cpu_name_##number = __VA_ARGS__;                                                    \
  }                                                                                               \
  static auto sonde_cpu_named_##number __attribute__((used, section(SONDE_CPU_KERNEL_SECTION))) = \
      ::sonde_cpu::module_entry(__VA_ARGS__);
