// cuRAND's generators for kernels: XORWOW, which is the default, Philox and MRG32k3a. They give a
// GPU's integers for each seed, subsequence and offset.
#pragma once

// Programs test for the vendor's include guards.
#define CURAND_KERNEL_H_

#include <math.h>

#include "curand.h"

extern "C" void sonde_cpu_skip_xorwow(unsigned int* words, unsigned long long count,
                                      int log_of_stride) noexcept;
extern "C" void sonde_cpu_skip_mrg(unsigned int* words, unsigned long long count,
                                   int log_of_stride) noexcept;

namespace sonde_cpu {

// Box and Muller's method makes two numbers at a time.
struct SpareNormals {
  int boxmuller_flag, boxmuller_flag_double;
  float boxmuller_extra;
  double boxmuller_extra_double;
};

}  // namespace sonde_cpu

typedef struct curandStateXORWOW {
  unsigned int d, v[5];
  sonde_cpu::SpareNormals spare;
} curandStateXORWOW_t, curandState_t, curandState;

typedef struct curandStatePhilox4_32_10 {
  uint4 ctr, output;
  uint2 key;
  unsigned int STATE;  // the next word of `output`
  int boxmuller_flag, boxmuller_flag_double;
  float boxmuller_extra;
  double boxmuller_extra_double;
} curandStatePhilox4_32_10_t;

typedef struct curandStateMRG32k3a {
  unsigned int s[6];  // the last three of each of two recurrences, the oldest first
  sonde_cpu::SpareNormals spare;
} curandStateMRG32k3a_t;

inline unsigned int curand(curandStateXORWOW* state) {
  unsigned int* const v = state->v;
  const unsigned int mixed = v[0] ^ v[0] >> 2;
  for (int i = 0; i < 4; ++i) v[i] = v[i + 1];
  v[4] ^= v[4] << 4 ^ mixed ^ mixed << 1;
  return v[4] + (state->d += 362437);
}

namespace sonde_cpu {

// The state may be in device memory, whose every access is checked here.
inline void skip(curandStateXORWOW* state, unsigned long long count, int log_of_stride) {
  curandStateXORWOW copy = *state;
  sonde_cpu_skip_xorwow(copy.v, count, log_of_stride);
  if (log_of_stride == 0) copy.d += 362437 * static_cast<unsigned int>(count);
  *state = copy;
}

template <class State>
SpareNormals& spare_of(State* state) {
  return state->spare;
}
inline curandStatePhilox4_32_10& spare_of(curandStatePhilox4_32_10* state) {
  return *state;
}

}  // namespace sonde_cpu

inline void skipahead(unsigned long long count, curandStateXORWOW* state) {
  sonde_cpu::skip(state, count, 0);
}
inline void skipahead_sequence(unsigned long long count, curandStateXORWOW* state) {
  sonde_cpu::skip(state, count, 67);
}

inline void curand_init(unsigned long long seed, unsigned long long subsequence,
                        unsigned long long offset, curandStateXORWOW* state) {
  const unsigned int low = (static_cast<unsigned int>(seed) ^ 0xaad26b49) * 1099087573U;
  const unsigned int high = (static_cast<unsigned int>(seed >> 32) ^ 0xf7dcefdd) * 2591861531U;
  *state = {6615241 + high + low,
            {123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low},
            {}};
  skipahead_sequence(subsequence, state);
  skipahead(offset, state);
}

inline uint4 curand_Philox4x32_10(uint4 counter, uint2 key) {
  for (int round = 0; round < 10; ++round, key.x += 0x9e3779b9, key.y += 0xbb67ae85) {
    const unsigned long long first = 0xd2511f53ULL * counter.x;
    const unsigned long long second = 0xcd9e8d57ULL * counter.z;
    counter = {static_cast<unsigned int>(second >> 32) ^ counter.y ^ key.x,
               static_cast<unsigned int>(second),
               static_cast<unsigned int>(first >> 32) ^ counter.w ^ key.y,
               static_cast<unsigned int>(first)};
  }
  return counter;
}

namespace sonde_cpu {

inline void advance(curandStatePhilox4_32_10* state, __uint128_t steps) {
  __uint128_t counter;
  __builtin_memcpy(&counter, &state->ctr, sizeof counter);
  counter += steps;
  __builtin_memcpy(&state->ctr, &counter, sizeof counter);
  state->output = curand_Philox4x32_10(state->ctr, state->key);
}

}  // namespace sonde_cpu

inline void skipahead(unsigned long long count, curandStatePhilox4_32_10* state) {
  const __uint128_t words = static_cast<__uint128_t>(count) + state->STATE;
  state->STATE = static_cast<unsigned int>(words % 4);
  if (words >= 4) sonde_cpu::advance(state, words / 4);
}
inline void skipahead_sequence(unsigned long long count, curandStatePhilox4_32_10* state) {
  sonde_cpu::advance(state, static_cast<__uint128_t>(count) << 64);
}

inline void curand_init(unsigned long long seed, unsigned long long subsequence,
                        unsigned long long offset, curandStatePhilox4_32_10* state) {
  *state = curandStatePhilox4_32_10();
  state->key = {static_cast<unsigned int>(seed), static_cast<unsigned int>(seed >> 32)};
  skipahead_sequence(subsequence, state);
  skipahead(offset, state);
}

inline unsigned int curand(curandStatePhilox4_32_10* state) {
  const unsigned int word = reinterpret_cast<const unsigned int*>(&state->output)[state->STATE];
  skipahead(1, state);
  return word;
}
inline uint4 curand4(curandStatePhilox4_32_10* state) {
  return {curand(state), curand(state), curand(state), curand(state)};
}

namespace sonde_cpu {

constexpr long long mrg_moduli[] = {4294967087, 4294944443};

// From 1 to the first modulus.
inline double next_of(curandStateMRG32k3a* state) {
  unsigned int* const s = state->s;
  const auto reduced = [](long long value, long long modulus) {
    return static_cast<unsigned int>((value % modulus + modulus) % modulus);
  };
  const unsigned int first = reduced(1403580LL * s[1] - 810728LL * s[0], mrg_moduli[0]);
  const unsigned int second = reduced(527612LL * s[5] - 1370589LL * s[3], mrg_moduli[1]);
  s[0] = s[1], s[1] = s[2], s[2] = first, s[3] = s[4], s[4] = s[5], s[5] = second;
  return static_cast<double>((first > second ? 0 : mrg_moduli[0]) + first - second);
}

inline void skip(curandStateMRG32k3a* state, unsigned long long count, int log_of_stride) {
  curandStateMRG32k3a copy = *state;
  sonde_cpu_skip_mrg(copy.s, count, log_of_stride);
  *state = copy;
}

}  // namespace sonde_cpu

inline void skipahead(unsigned long long count, curandStateMRG32k3a* state) {
  sonde_cpu::skip(state, count, 0);
}
inline void skipahead_subsequence(unsigned long long count, curandStateMRG32k3a* state) {
  sonde_cpu::skip(state, count, 76);
}
inline void skipahead_sequence(unsigned long long count, curandStateMRG32k3a* state) {
  sonde_cpu::skip(state, count, 127);
}

inline void curand_init(unsigned long long seed, unsigned long long subsequence,
                        unsigned long long offset, curandStateMRG32k3a* state) {
  *state = curandStateMRG32k3a();
  for (int i = 0; i < 6; ++i) {
    const auto half = static_cast<unsigned int>((seed ^ 0xaaaaaaaa55555555) >> i % 2 * 32);
    state->s[i] =
        static_cast<unsigned int>(12345LL * (seed != 0 ? half : 1) % sonde_cpu::mrg_moduli[i / 3]);
  }
  skipahead_subsequence(subsequence, state);
  skipahead(offset, state);
}

inline unsigned int curand(curandStateMRG32k3a* state) {
  return static_cast<unsigned int>(
      static_cast<long long>(sonde_cpu::next_of(state) * 1.000000048662));
}
inline double curand_uniform_double(curandStateMRG32k3a* state) {
  return sonde_cpu::next_of(state) * 2.3283065498378288e-10;
}
inline float curand_uniform(curandStateMRG32k3a* state) {
  return static_cast<float>(curand_uniform_double(state));
}

namespace sonde_cpu {

// In (0, 1].
inline float uniform(unsigned int word, float scale = 1) {
  return fmaf(static_cast<float>(word), ldexpf(scale, -32), ldexpf(scale, -33));
}
template <class State>
double fine_uniform(State* state) {
  const unsigned long long low = curand(state);
  const unsigned long long high = curand(state);
  return ldexp(static_cast<double>(static_cast<long long>(low ^ high << 21)) + 0.5, -53);
}
inline double fine_uniform(curandStateMRG32k3a* state) {
  return curand_uniform_double(state);
}

template <class State>
float uniform_angle(State* state) {
  return uniform(curand(state), 6.2831855f);
}
inline float uniform_angle(curandStateMRG32k3a* state) {
  return curand_uniform(state) * 6.2831855f;
}

}  // namespace sonde_cpu

template <class State>
float curand_uniform(State* state) {
  return sonde_cpu::uniform(curand(state));
}
inline double curand_uniform_double(curandStateXORWOW* state) {
  return sonde_cpu::fine_uniform(state);
}
inline double curand_uniform_double(curandStatePhilox4_32_10* state) {
  return ldexp(curand(state) + 1.0, -32);
}
inline float4 curand_uniform4(curandStatePhilox4_32_10* state) {
  return {curand_uniform(state), curand_uniform(state), curand_uniform(state),
          curand_uniform(state)};
}
inline double2 curand_uniform2_double(curandStatePhilox4_32_10* state) {
  return {sonde_cpu::fine_uniform(state), sonde_cpu::fine_uniform(state)};
}
inline double4 curand_uniform4_double(curandStatePhilox4_32_10* state) {
  const double2 first = curand_uniform2_double(state);
  const double2 second = curand_uniform2_double(state);
  return {first.x, first.y, second.x, second.y};
}

template <class State>
float2 curand_normal2(State* state) {
  const float radius = sqrtf(-2 * logf(curand_uniform(state)));
  const float angle = sonde_cpu::uniform_angle(state);
  return {sinf(angle) * radius, cosf(angle) * radius};
}
template <class State>
double2 curand_normal2_double(State* state) {
  const double radius = sqrt(-2 * log(sonde_cpu::fine_uniform(state)));
  const double angle = sonde_cpu::fine_uniform(state) * 6.283185307179586;
  return {sin(angle) * radius, cos(angle) * radius};
}

#define SONDE_CPU_NORMAL(T, suffix)                                                              \
  template <class State>                                                                         \
  T curand_normal##suffix(State* state) {                                                        \
    auto& spare = sonde_cpu::spare_of(state);                                                    \
    spare.boxmuller_flag##suffix ^= 1;                                                           \
    if (spare.boxmuller_flag##suffix == 0) return spare.boxmuller_extra##suffix;                 \
    const auto pair = curand_normal2##suffix(state);                                             \
    spare.boxmuller_extra##suffix = pair.y;                                                      \
    return pair.x;                                                                               \
  }                                                                                              \
  template <class State>                                                                         \
  T curand_log_normal##suffix(State* state, T mean, T deviation) {                               \
    return exp(mean + deviation * curand_normal##suffix(state));                                 \
  }                                                                                              \
  template <class State>                                                                         \
  T##2 curand_log_normal2##suffix(State* state, T mean, T deviation) {                           \
    const T##2 pair = curand_normal2##suffix(state);                                             \
    return {exp(mean + deviation * pair.x), exp(mean + deviation * pair.y)};                     \
  }                                                                                              \
  inline T##4 curand_normal4##suffix(curandStatePhilox4_32_10* state) {                          \
    const T##2 pairs[] = {curand_normal2##suffix(state), curand_normal2##suffix(state)};         \
    return {pairs[0].x, pairs[0].y, pairs[1].x, pairs[1].y};                                     \
  }                                                                                              \
  inline T##4 curand_log_normal4##suffix(curandStatePhilox4_32_10* state, T mean, T deviation) { \
    const T##2 pairs[] = {curand_log_normal2##suffix(state, mean, deviation),                    \
                          curand_log_normal2##suffix(state, mean, deviation)};                   \
    return {pairs[0].x, pairs[0].y, pairs[1].x, pairs[1].y};                                     \
  }
SONDE_CPU_NORMAL(float, )
SONDE_CPU_NORMAL(double, _double)
#undef SONDE_CPU_NORMAL

// For a mean from 64 to 4000, cuRAND approximates the distribution that is inverted here.
template <class State>
unsigned int curand_poisson(State* state, double mean) {
  if (mean > 4000)
    return static_cast<unsigned int>(llround(sqrt(mean) * curand_normal_double(state) + mean));
  unsigned int count = 0;
  if (mean < 64) {
    for (float left = expf(static_cast<float>(mean)); (left *= curand_uniform(state)) > 1;) ++count;
    return count;
  }
  const double spread = 8 * sqrt(mean);
  count = static_cast<unsigned int>(static_cast<int>(mean - spread));
  double share = exp(count * log(mean) - mean - lgamma(count + 1.0));
  for (double left = curand_uniform(state); (left -= share) > 0 && count < mean + spread;)
    share *= mean / ++count;
  return count;
}
inline uint4 curand_poisson4(curandStatePhilox4_32_10* state, double mean) {
  return {curand_poisson(state, mean), curand_poisson(state, mean), curand_poisson(state, mean),
          curand_poisson(state, mean)};
}
