// The least that a self-checking program needs.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#define REQUIRE(...)                                                    \
  do {                                                                  \
    if (!(__VA_ARGS__)) {                                               \
      std::printf("%s:%d: not %s\n", __FILE__, __LINE__, #__VA_ARGS__); \
      std::fflush(stdout);                                              \
      std::_Exit(1);                                                    \
    }                                                                   \
  } while (false)

// The condition may read what kernels have written.
#define EXPECT(...) REQUIRE((cudaDeviceSynchronize(), (__VA_ARGS__)))
#define OK(...) REQUIRE((__VA_ARGS__) == cudaSuccess)

// Zeroed memory that both sides may use.
template <class T>
T* managed(size_t count) {
  T* memory = nullptr;
  OK(cudaMallocManaged(&memory, count * sizeof(T)));
  OK(cudaMemset(memory, 0, count * sizeof(T)));
  return memory;
}

struct Case {
  const char* name;
  void (*run)();
};
#define CASE(name) \
  Case {           \
#name, name    \
  }

// Runs the case that the program's argument names, or all of them.
inline int run_cases(int count, char** arguments, std::initializer_list<Case> cases) {
  int ran = 0;
  for (const Case& one : cases) {
    if (count > 1 && std::strcmp(arguments[1], one.name) != 0) continue;
    one.run();
    OK(cudaDeviceSynchronize());
    ++ran;
  }
  EXPECT(ran > 0);
  std::printf("passed\n");
  return 0;
}
