#include "curand.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <variant>
#include <vector>

#include "api/capture.h"
#include "curand_kernel.h"

namespace {

// Subsequences take turns to give numbers, as the threads of cuRAND's kernel do.
template <class State>
class Subsequences {
 public:
  Subsequences(unsigned long long seed, unsigned long long offset, bool is_legacy)
      : seed_(seed),
        offset_(offset),
        position_(offset),
        count_(is_philox                                                  ? 65536
               : std::is_same_v<State, curandStateMRG32k3a> && !is_legacy ? 81920
                                                                          : 4096) {}

  // The state for the next `numbers`, which is 2 for a pair of normal ones.
  State* next(unsigned int numbers) {
    const unsigned long long index = position_ / turn % count_;
    position_ += is_philox ? numbers : 1;
    const auto [state, is_new] = states_.try_emplace(index);
    if (is_new) {
      const unsigned long long round = turn * count_;
      const unsigned long long begun =
          std::clamp(offset_ % round, index * turn, (index + 1) * turn) - index * turn;
      curand_init(seed_, index, offset_ / round * turn + begun, &state->second);
    }
    return &state->second;
  }

 private:
  static constexpr bool is_philox = std::is_same_v<State, curandStatePhilox4_32_10>;
  static constexpr unsigned long long turn = is_philox ? 4 : 1;

  unsigned long long seed_, offset_, position_, count_;
  std::unordered_map<unsigned long long, State> states_;
};

}  // namespace

struct curandGenerator_st {
  curandRngType_t kind;
  bool is_on_host = false;
  bool is_legacy = false;
  cudaStream_t stream = nullptr;
  unsigned long long seed = 0;
  unsigned long long offset = 0;
  std::variant<Subsequences<curandStateXORWOW>, Subsequences<curandStatePhilox4_32_10>,
               Subsequences<curandStateMRG32k3a>>
      source{std::in_place_index<0>, 0, 0, false};

  void restart() {
    if (kind == CURAND_RNG_PSEUDO_PHILOX4_32_10) {
      source.emplace<1>(seed, offset, is_legacy);
    } else if (kind == CURAND_RNG_PSEUDO_MRG32K3A) {
      source.emplace<2>(seed, offset, is_legacy);
    } else {
      source.emplace<0>(seed, offset, is_legacy);
    }
  }
};

namespace {

template <class Change>
curandStatus_t with_generator(curandGenerator_t generator, Change change) {
  if (generator == nullptr) return CURAND_STATUS_NOT_INITIALIZED;
  change();
  return CURAND_STATUS_SUCCESS;
}

// `draw` gives one T, or a pair of them.
template <class T, class Draw>
curandStatus_t generate(curandGenerator_t generator, T* to, size_t count, Draw draw) {
  if (generator == nullptr) return CURAND_STATUS_NOT_INITIALIZED;
  if (sonde_cpu::forbid_capture(generator->stream) != cudaSuccess)
    return CURAND_STATUS_LAUNCH_FAILURE;
  using Drawn = std::invoke_result_t<Draw, curandStateXORWOW*>;
  constexpr unsigned int each = std::is_same_v<Drawn, T> ? 1 : 2;
  if (count % each != 0) return CURAND_STATUS_LENGTH_NOT_MULTIPLE;
  constexpr size_t most_at_once = 1 << 16;
  std::vector<T> numbers;
  for (size_t done = 0; done < count; done += numbers.size()) {
    numbers.resize(std::min(count - done, most_at_once));
    const auto fill = [&](auto& source) {
      for (size_t at = 0; at < numbers.size(); at += each) {
        const Drawn drawn = draw(source.next(each));
        std::memcpy(&numbers[at], &drawn, sizeof drawn);
      }
    };
    std::visit(fill, generator->source);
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
  *generator = new curandGenerator_st{kind};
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

curandStatus_t curandSetGeneratorOrdering(curandGenerator_t generator, curandOrdering_t order) {
  if (order < CURAND_ORDERING_PSEUDO_BEST || order > CURAND_ORDERING_PSEUDO_DYNAMIC)
    return CURAND_STATUS_OUT_OF_RANGE;
  return with_generator(generator, [&] {
    generator->is_legacy = order == CURAND_ORDERING_PSEUDO_LEGACY;
    generator->restart();
  });
}

curandStatus_t curandGetVersion(int* version) {
  if (version != nullptr) *version = CURAND_VERSION;
  return CURAND_STATUS_SUCCESS;
}

// Each subsequence's state is made when it is first used.
curandStatus_t curandGenerateSeeds(curandGenerator_t generator) {
  return with_generator(generator, [] {});
}

curandStatus_t curandGeneratePoisson(curandGenerator_t generator, unsigned int* to, size_t count,
                                     double mean) {
  if (!(mean > 0 && mean <= 400000)) return CURAND_STATUS_OUT_OF_RANGE;
  return generate(generator, to, count, [&](auto* state) { return curand_poisson(state, mean); });
}

curandStatus_t curandGenerate(curandGenerator_t generator, unsigned int* to, size_t count) {
  return generate(generator, to, count, [](auto* state) { return curand(state); });
}

curandStatus_t curandGenerateUniform(curandGenerator_t generator, float* to, size_t count) {
  return generate(generator, to, count, [](auto* state) { return curand_uniform(state); });
}

curandStatus_t curandGenerateUniformDouble(curandGenerator_t generator, double* to, size_t count) {
  return generate(generator, to, count, [](auto* state) { return sonde_cpu::fine_uniform(state); });
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define SONDE_CPU_NORMALS(Suffix, suffix, T)                                                       \
  curandStatus_t curandGenerateNormal##Suffix(curandGenerator_t generator, T* to, size_t count,    \
                                              T mean, T deviation) {                               \
    return generate(generator, to, count, [&](auto* state) {                                       \
      const T##2 pair = curand_normal2##suffix(state);                                             \
      return T##2 {std::fma(pair.x, deviation, mean), std::fma(pair.y, deviation, mean)};          \
    });                                                                                            \
  }                                                                                                \
  curandStatus_t curandGenerateLogNormal##Suffix(curandGenerator_t generator, T* to, size_t count, \
                                                 T mean, T deviation) {                            \
    return generate(generator, to, count, [&](auto* state) {                                       \
      return curand_log_normal2##suffix(state, mean, deviation);                                   \
    });                                                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)
SONDE_CPU_NORMALS(, , float)
SONDE_CPU_NORMALS(Double, _double, double)
#undef SONDE_CPU_NORMALS
