#include "curand.h"

#include <algorithm>
#include <vector>

#include "api/capture.h"
#include "curand_kernel.h"

struct curandGenerator_st {
  bool is_on_host = false;
  cudaStream_t stream = nullptr;
  unsigned long long seed = 0;
  unsigned long long offset = 0;
  curandStateXORWOW state{};

  void restart() { curand_init(seed, 0, offset, &state); }
};

namespace {

template <class Change>
curandStatus_t with_generator(curandGenerator_t generator, Change change) {
  if (generator == nullptr) return CURAND_STATUS_NOT_INITIALIZED;
  change();
  return CURAND_STATUS_SUCCESS;
}

template <class T, class Draw>
curandStatus_t generate(curandGenerator_t generator, T* to, size_t count, Draw draw) {
  if (generator == nullptr) return CURAND_STATUS_NOT_INITIALIZED;
  if (sonde_cpu::forbid_capture(generator->stream) != cudaSuccess)
    return CURAND_STATUS_LAUNCH_FAILURE;
  constexpr size_t most_at_once = 1 << 16;
  std::vector<T> numbers;
  for (size_t done = 0; done < count; done += numbers.size()) {
    numbers.resize(std::min(count - done, most_at_once));
    for (T& number : numbers) number = draw(&generator->state);
    if (generator->is_on_host) {
      std::ranges::copy(numbers, to + done);
    } else if (cudaMemcpyAsync(to + done, numbers.data(), numbers.size() * sizeof(T),
                               cudaMemcpyDefault, generator->stream) != cudaSuccess) {
      return CURAND_STATUS_LAUNCH_FAILURE;
    }
  }
  return CURAND_STATUS_SUCCESS;
}

}  // namespace

curandStatus_t curandCreateGenerator(curandGenerator_t* generator, curandRngType_t kind) {
  if (generator == nullptr) return CURAND_STATUS_INITIALIZATION_FAILED;
  if (kind < CURAND_RNG_PSEUDO_DEFAULT || kind > CURAND_RNG_PSEUDO_PHILOX4_32_10)
    return CURAND_STATUS_TYPE_ERROR;
  *generator = new curandGenerator_st;
  (*generator)->restart();
  return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandCreateGeneratorHost(curandGenerator_t* generator, curandRngType_t kind) {
  const curandStatus_t status = curandCreateGenerator(generator, kind);
  if (status == CURAND_STATUS_SUCCESS) (*generator)->is_on_host = true;
  return status;
}

curandStatus_t curandDestroyGenerator(curandGenerator_t generator) {
  return with_generator(generator, [&] { delete generator; });
}

curandStatus_t curandSetStream(curandGenerator_t generator, cudaStream_t stream) {
  return with_generator(generator, [&] { generator->stream = stream; });
}

curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator,
                                                  unsigned long long seed) {
  return with_generator(generator, [&] {
    generator->seed = seed;
    generator->restart();
  });
}

curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset) {
  return with_generator(generator, [&] {
    generator->offset = offset;
    generator->restart();
  });
}

curandStatus_t curandGenerate(curandGenerator_t generator, unsigned int* to, size_t count) {
  return generate(generator, to, count, [](auto* state) { return curand(state); });
}

curandStatus_t curandGenerateUniform(curandGenerator_t generator, float* to, size_t count) {
  return generate(generator, to, count, [](auto* state) { return curand_uniform(state); });
}

curandStatus_t curandGenerateUniformDouble(curandGenerator_t generator, double* to, size_t count) {
  return generate(generator, to, count, [](auto* state) { return curand_uniform_double(state); });
}

curandStatus_t curandGenerateNormal(curandGenerator_t generator, float* to, size_t count,
                                    float mean, float deviation) {
  if (count % 2 != 0) return CURAND_STATUS_LENGTH_NOT_MULTIPLE;
  return generate(generator, to, count,
                  [&](auto* state) { return mean + deviation * curand_normal(state); });
}

curandStatus_t curandGenerateNormalDouble(curandGenerator_t generator, double* to, size_t count,
                                          double mean, double deviation) {
  if (count % 2 != 0) return CURAND_STATUS_LENGTH_NOT_MULTIPLE;
  return generate(generator, to, count,
                  [&](auto* state) { return mean + deviation * curand_normal_double(state); });
}
