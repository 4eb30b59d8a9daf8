// Inline PTX that touches memory or other threads. ptx_reference.py has the computing instructions.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cassert>
#include <cstdint>

#include "expect.h"

__global__ void syntax_kernel() {
  unsigned lane, mask, row, sum = 0;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  asm("mov.u32 %0, %lanemask_lt;\n\t"
      "mov.u32 %1, %%tid.y; // a comment"
      : "=r"(mask), "=r"(row));
  assert(lane == (threadIdx.x + 8 * row) % 32 && mask == (1u << lane) - 1 && row == threadIdx.y);
  asm volatile(R"({
    .reg .pred done, more; .reg .u32 i;
    mov.u32 i, 0;
  again:
    add.u32 %0, %0, i; add.u32 i, i, 1;
    setp.gt.u32 done|more, i, %1;
    @!done bra again;
    @more mov.u32 %0, -1;
  })"
               : "+r"(sum)
               : "r"(1 << lane % 3));
  assert(sum == (lane % 3 == 0 ? 1 : lane % 3 == 1 ? 3 : 10));

  asm volatile(".reg .u32 kept;");
  asm volatile("add.cc.u32 kept, %0, 0xfffffff0;" ::"r"(lane));
  asm volatile("addc.u32 %0, kept, %1;" : "=r"(sum) : "n"(16));
  assert(sum == lane + (lane >= 16));
  float kept = 2;
  asm volatile("" : "+f"(kept)::"memory");
  assert(kept == 2);
}

void syntax() {
  syntax_kernel<<<1, dim3(8, 8)>>>();
}

__global__ void memory_kernel(int* global) {
  __shared__ alignas(16) int fixed[128];
  extern __shared__ int dynamic[];
  const int t = threadIdx.x;
  unsigned first, second = __cvta_generic_to_shared(dynamic);
  asm("{ .reg .u64 a; cvta.to.shared.u64 a, %1; cvt.u32.u64 %0, a; }" : "=r"(first) : "l"(fixed));
  assert(__cvta_shared_to_generic(first) == fixed && __isShared(dynamic) && __isShared(fixed) &&
         __isGlobal(global) && !__isGlobal(fixed));
  asm volatile("st.shared.v4.b32 [%0], {%1, 2, 3, -4};" ::"r"(first + 16 * t), "r"(t));
  asm volatile("st.shared.f32 [%0 + -4], 1.5;" ::"r"(second + 4 * t + 4));
  asm volatile("bar.sync 0;");
  int byte, low, high;
  asm volatile("ld.shared.s8 %0, [%1+%2];" : "=r"(byte) : "r"(first), "n"(12));
  assert(byte == -4 && fixed[4 * (31 - t)] == 31 - t && dynamic[31 - t] == __float_as_int(1.5));
  asm volatile("ld.global.nc.L1::no_allocate.L2::128B.v2.s32 {%0, %1}, [%2];"
               : "=r"(low), "=r"(high)
               : "l"(global + 8));
  assert(low == 0 && high == 9);

  asm volatile("red.release.gpu.global.add.s32 [%0], %1;" ::"l"(global), "r"(t));
  asm volatile("atom.cta.max.s32 %0, [%1], %2;" : "=r"(low) : "l"(global + 1), "r"(t - 9));
  asm volatile("red.global.add.f32 [%0], 0f3F000000;" ::"l"(global + 2));
  asm volatile("red.global.add.noftz.f16x2 [%0], %1;" ::"l"(global + 3), "r"(0x40003c00));
  asm volatile("atom.global.cas.b32 %0, [%1], 0, 5;" : "=r"(low) : "l"(global + 4));
  assert(__popc(__ballot_sync(~0u, low == 0)) == 1);

  // Thread 31 hands a value to thread 0, which waits for it.
  if (t == 31) {
    global[6] = 42;
    asm volatile("st.release.gpu.global.b32 [%0], 1;" ::"l"(global + 5) : "memory");
  }
  for (low = 0; t == 0 && low == 0;)
    asm volatile("ld.acquire.gpu.global.b32 %0, [%1];" : "=r"(low) : "l"(global + 5) : "memory");
  assert(t != 0 || global[6] == 42);
}

void memory() {
  int* global = managed<int>(10);
  global[9] = 9;
  memory_kernel<<<1, 32, 128>>>(global);
  OK(cudaDeviceSynchronize());
  EXPECT(global[0] == 496 && global[1] == 22 && global[2] == 0x41800000 && global[3] == 0x54005000);
}

__global__ void warp_kernel() {
  const unsigned t = threadIdx.x, lane = t % 32;
  unsigned value, in_range;
#define SHUFFLE(mode, amount, bounds)                                                 \
  asm volatile("{ .reg .pred p; shfl.sync." mode ".b32 %0|p, %2, " amount ", " bounds \
               ", -1;"                                                                \
               "selp.u32 %1, 1, 0, p; }"                                              \
               : "=r"(value), "=r"(in_range)                                          \
               : "r"(t))
  SHUFFLE("up", "3", "0x1800");
  assert(in_range == (t % 8 >= 3) && value == t - 3 * in_range);
  SHUFFLE("down", "5", "0x101f");
  assert(in_range == (t % 16 < 11) && value == t + 5 * in_range);
  SHUFFLE("bfly", "9", "31");
  assert(value == (t ^ 9));
  SHUFFLE("idx", "6", "0x1c1f");
  assert(value == t / 4 * 4 + 2);
  asm volatile("{ .reg .pred p; setp.lt.u32 p, %1, 4; vote.sync.ballot.b32 %0, !p, -1; }"
               : "=r"(value)
               : "r"(lane));
  assert(value == 0xfffffff0);
  asm volatile("match.any.sync.b32 %0, %1, -1;" : "=r"(value) : "r"(lane / 16));
  assert(value == 0xffffu << lane / 16 * 16);
  asm volatile("redux.sync.min.s32 %0, %1, -1;" : "=r"(value) : "r"(lane - 3));
  assert(value == -3u);
  asm volatile("{ .reg .pred p; setp.lt.u32 p, %1, 40; bar.red.popc.u32 %0, 1, 96, p; }"
               : "=r"(value)
               : "r"(t));
  assert(value == 40);

  // Warp 0 produces and warp 1 consumes, while warp 2 leaves.
  __shared__ unsigned slots[32];
  for (unsigned round = 0; round < 3 && t < 64; ++round) {
    if (t < 32) {
      if (round > 0) asm volatile("bar.sync 3, 64;" ::: "memory");
      slots[lane] = round + lane;
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 2, 64;" ::: "memory");
      assert(slots[31 - lane] == round + 31 - lane);
      if (round < 2) asm volatile("bar.arrive 3, 64;" ::: "memory");
    }
  }
}

void warps() {
  warp_kernel<<<2, 96>>>();
}

__global__ void copy_kernel(const int* global) {
  __shared__ alignas(16) int tiles[3][128];
  __shared__ uint64_t barrier;
  const int t = threadIdx.x;
  const unsigned at = __cvta_generic_to_shared(&tiles[0][4 * t]);
  const unsigned meeting = __cvta_generic_to_shared(&barrier);
  if (t == 0) asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(meeting));
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(at), "l"(global + 4 * t));
  asm volatile("cp.async.commit_group;");
  asm volatile("cp.async.ca.shared.global [%0 + 512], [%1], %2, %3;" ::"r"(at), "l"(global + 4),
               "n"(16), "r"(t % 2 * 8));
  asm volatile("cp.async.commit_group; cp.async.wait_group 1;");
  __syncthreads();
  assert(tiles[0][127 - t] == 127 - t);
#ifdef __SONDE_CPU__
  assert(tiles[1][4 * t] == -1);
#endif
  asm volatile("cp.async.wait_group 0;");
  assert(tiles[1][4 * t + 1] == t % 2 * 5 && tiles[1][4 * t + 2] == 0);

  asm volatile("cp.async.ca.shared.global [%0 + 1024], [%1], 4;" ::"r"(at), "l"(global + t));
  asm volatile(
      "{ .reg .b64 state; .reg .pred done; cp.async.mbarrier.arrive.shared.b64 [%0];"
      "mbarrier.arrive.shared.b64 state, [%0];"
      "spin: mbarrier.test_wait.shared.b64 done, [%0], state; @!done bra spin; }" ::"r"(meeting)
      : "memory");
  assert(tiles[2][4 * (31 - t)] == 31 - t);
}

void copies() {
  int* global = managed<int>(128);
  for (int i = 0; i < 128; ++i) global[i] = i;
  copy_kernel<<<2, 32>>>(global);
}

__device__ int a_at(int row, int k) {
  return (row * 5 + k * k) % 7 - 3;
}
__device__ int b_at(int k, int column) {
  return (k * 3 + column * column + k / 4) % 5 - 2;
}
__device__ int wanted(int row, int column, int depth) {
  int sum = 1;
  for (int k = 0; k < depth; ++k) sum += a_at(row, k) * b_at(k, column);
  return sum;
}

// The places of the elements are the ISA's formulas, in its terms.
template <class T>
__device__ void expect_product(const T* d, int count, int depth) {
  const int group = threadIdx.x >> 2, in_group = threadIdx.x % 4;
  for (int i = 0; i < count; ++i)
    assert(int(d[i]) == wanted(i < 2 ? group : group + 8, in_group * 2 + (i & 1), depth));
}

#define MMA(name, output, d, a, b, one)                                                  \
  asm volatile("mma.sync.aligned." name                                                  \
               " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "                                \
               "{%10,%10,%10,%10};"                                                      \
               : "=" output(d[0]), "=" output(d[1]), "=" output(d[2]), "=" output(d[3])  \
               : "r"(((unsigned*)a)[0]), "r"(((unsigned*)a)[1]), "r"(((unsigned*)a)[2]), \
                 "r"(((unsigned*)a)[3]), "r"(((unsigned*)b)[0]), "r"(((unsigned*)b)[1]), \
                 output(one))

__global__ void matrix_kernel() {
  const int lane = threadIdx.x, group = lane >> 2, in_group = lane % 4;
  __shared__ alignas(16) half left[16][16], right[16][8];
  for (int i = lane; i < 256; i += 32) {
    left[i / 16][i % 16] = a_at(i / 16, i % 16);
    if (i < 128) right[i / 8][i % 8] = b_at(i / 8, i % 8);
  }
  __syncwarp();
  unsigned a[4], b[2], packed[2];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
               : "r"((unsigned)__cvta_generic_to_shared(&left[lane % 16][lane / 16 * 8])));
  asm volatile("ldmatrix.sync.aligned.x2.trans.m8n8.b16 {%0,%1}, [%2];"
               : "=r"(b[0]), "=r"(b[1])
               : "l"(right[lane % 16]));
  for (int i = 0; i < 8; ++i) {
    const int row = i < 2 || (i >= 4 && i < 6) ? group : group + 8;
    assert(int(((half*)a)[i]) == a_at(row, in_group * 2 + (i & 1) + (i < 4 ? 0 : 8)));
  }
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(packed[0]) : "r"(a[0]));
  assert(int(((half*)packed)[1]) == a_at(in_group * 2 + 1, group));
  float reals[4];
  MMA("m16n8k16.row.col.f32.f16.f16.f32", "f", reals, a, b, 1.f);
  expect_product(reals, 4, 16);
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4}, {%5,%5};"
               : "=r"(packed[0]), "=r"(packed[1])
               : "r"(a[0]), "r"(a[1]), "r"(b[0]), "r"(0x3c003c00));
  expect_product((half*)packed, 4, 8);

  for (int i = 0; i < 8; ++i) ((nv_bfloat16*)a)[i] = float(((half*)a)[i]);
  for (int i = 0; i < 4; ++i) ((nv_bfloat16*)b)[i] = float(((half*)b)[i]);
  MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "f", reals, a, b, 1.f);
  expect_product(reals, 4, 16);

  for (int i = 0; i < 4; ++i) {
    ((float*)a)[i] = a_at(i % 2 == 0 ? group : group + 8, i < 2 ? in_group : in_group + 4);
    ((float*)b)[i % 2] = b_at(i % 2 == 0 ? in_group : in_group + 4, group);
  }
  MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "f", reals, a, b, 1.f);
  expect_product(reals, 4, 8);

  int integers[4];
  for (int i = 0; i < 16; ++i) {
    const int row = i < 4 || (i >= 8 && i < 12) ? group : group + 8;
    ((int8_t*)a)[i] = a_at(row, in_group * 4 + (i & 3) + (i < 8 ? 0 : 16));
    if (i < 8) ((int8_t*)b)[i] = b_at(in_group * 4 + (i & 3) + (i < 4 ? 0 : 16), group);
  }
  MMA("m16n8k32.row.col.satfinite.s32.s8.s8.s32", "r", integers, a, b, 1);
  expect_product(integers, 4, 32);
  for (int i = 0; i < 16; ++i) ((__nv_fp8_e4m3*)a)[i] = __nv_fp8_e4m3(((int8_t*)a)[i]);
  for (int i = 0; i < 8; ++i) ((__nv_fp8_e5m2*)b)[i] = __nv_fp8_e5m2(((int8_t*)b)[i]);
  MMA("m16n8k32.row.col.f32.e4m3.e5m2.f32", "f", reals, a, b, 1.f);
  expect_product(reals, 4, 32);

  a[0] = b[0] = 0;
  for (int i = 0; i < 8; ++i) {
    a[0] |= (a_at(group, in_group * 8 + i) & 15u) << 4 * i;
    b[0] |= (b_at(in_group * 8 + i, group) & 15u) << 4 * i;
  }
  asm volatile("mma.sync.aligned.m8n8k32.row.col.s32.s4.s4.s32 {%0,%1}, {%2}, {%3}, {%4,%4};"
               : "=r"(integers[0]), "=r"(integers[1])
               : "r"(a[0]), "r"(b[0]), "r"(1));
  expect_product(integers, 2, 32);
  double wide[2];
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%4,%4};"
               : "=d"(wide[0]), "=d"(wide[1])
               : "d"(double(a_at(group, in_group))), "d"(double(b_at(in_group, group))), "d"(1.0));
  expect_product(wide, 2, 4);
}

// Each fourth of the warp has its own product, here with its number added to A.
__global__ void eights_kernel() {
  const int lane = threadIdx.x, product = lane / 4 % 4, high = lane / 16 * 4;
  half a_row[4], a_column[4], b_row[4], b_column[4], halves[8];
  for (int i = 0; i < 4; ++i) {
    a_row[i] = a_at(lane % 4 + high, i) + product, a_column[i] = a_at(i + high, lane % 4) + product;
    b_row[i] = b_at(lane % 4, i + high), b_column[i] = b_at(i, lane % 4 + high);
  }
  const auto wanted = [&](int row, int column) {
    int sum = 8 * row + column;
    for (int k = 0; k < 4; ++k) sum += (a_at(row, k) + product) * b_at(k, column);
    return sum;
  };
  const auto word = [](half* values, int index) {
    unsigned bits;
    memcpy(&bits, values + 2 * index, sizeof bits);
    return bits;
  };
  const auto row_of = [&](int i) { return (lane & 1) + (i & 2) + high; };
  const auto column_of = [&](int i) { return (i & 4) + (lane & 2) + (i & 1); };
  float d[8];
  for (int i = 0; i < 8; ++i)
    d[i] = 8 * row_of(i) + column_of(i), halves[i] = 8 * (lane % 4 + high) + i;
  asm("mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32 {%0,%1,%2,%3,%4,%5,%6,%7}, {%8,%9},"
      " {%10,%11}, {%0,%1,%2,%3,%4,%5,%6,%7};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]),
        "+f"(d[7])
      : "r"(word(a_row, 0)), "r"(word(a_row, 1)), "r"(word(b_column, 0)), "r"(word(b_column, 1)));
  for (int i = 0; i < 8; ++i) assert(d[i] == wanted(row_of(i), column_of(i)));
  unsigned pairs[4] = {word(halves, 0), word(halves, 1), word(halves, 2), word(halves, 3)};
  asm("mma.sync.aligned.m8n8k4.col.row.f16.f16.f16.f16 {%0,%1,%2,%3}, {%4,%5}, {%6,%7}, "
      "{%0,%1,%2,%3};"
      : "+r"(pairs[0]), "+r"(pairs[1]), "+r"(pairs[2]), "+r"(pairs[3])
      : "r"(word(a_column, 0)), "r"(word(a_column, 1)), "r"(word(b_row, 0)), "r"(word(b_row, 1)));
  memcpy(halves, pairs, sizeof pairs);
  for (int i = 0; i < 8; ++i) assert(int(halves[i]) == wanted(lane % 4 + high, i));

  unsigned packed;
  asm("cvt.pack.sat.s16.s32 %0, %1, %2;" : "=r"(packed) : "r"(70000), "r"(-2));
  assert(packed == 0x7ffffffe);
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;"
      : "=r"(packed)
      : "r"(300), "r"(-2), "r"(0x12345678));
  assert(packed == 0x5678ff00);
  asm("cvt.pack.sat.s2.s32.b32 %0, %1, %2, 1;" : "=r"(packed) : "r"(-9), "r"(9));
  assert(packed == 0x19);
}

// Of each chunk of four in a row, these two are given.
__device__ int place_of(int row, int chunk, int which) {
  const int first = (row + chunk) % 3;
  return which == 0 ? first : first + 1 + (row / 2 + chunk) % (3 - first);
}

// The metadata of `count` chunks. A tf32 fills two places.
__device__ unsigned places_of(int width, int row, int first, int count) {
  unsigned bits = 0;
  for (int at = 0; at < count; ++at) {
    const unsigned low = place_of(row, first + at, 0), high = place_of(row, first + at, 1);
    bits |= (width < 32 ? low | high << 2 : low % 2 != 0 ? 0b1110 : 0b0100) << 4 * at;
  }
  return bits;
}

// Where a row's given element stands in the full row. 4-bit integers are kept in pairs.
__device__ int column_of(int width, int row, int at) {
  if (width == 32) return 2 * at + place_of(row, at, 0) % 2;
  if (width == 4) return 2 * column_of(8, row, at / 2) + at % 2;
  return at / 2 * 4 + place_of(row, at / 2, at % 2);
}

__device__ unsigned element_of(int width, int value) {
  if (width == 32) return __float_as_uint(value);
  return width == 16 ? __half_as_ushort(__int2half_rn(value)) : value & ((1 << width) - 1);
}

struct SparseOperands {
  unsigned a[4], b[4], metadata;
};

__device__ SparseOperands sparse_operands(int width, int k, int selector) {
  const int group = threadIdx.x / 4, in_group = threadIdx.x % 4, run = 32 / width;
  SparseOperands all = {};
  for (int word = 0; word < 4; ++word) {
    for (int i = 0; i < run; ++i) {
      const int a = a_at(group + word % 2 * 8, (word / 2 * 4 + in_group) * run + i);
      all.a[word] |= element_of(width, a) << i * width;
      all.b[word] |= element_of(width, b_at((word * 4 + in_group) * run + i, group)) << i * width;
    }
  }
  const int holders = k * width / (width >= 16 ? 256 : 128), holder = in_group % holders;
  if (in_group / holders != selector) return all;
  all.metadata = width >= 16 ? places_of(width, group, 4 * holder, 4) |
                                   places_of(width, group + 8, 4 * holder, 4) << 16
                             : places_of(width, group + holder % 2 * 8, holder / 2 * 8, 8);
  return all;
}

template <class T>
__device__ void expect_sparse_product(const T* d, int width, int k) {
  for (int i = 0; i < 4; ++i) {
    const int row = threadIdx.x / 4 + i / 2 * 8, column = threadIdx.x % 4 * 2 + i % 2;
    int sum = 0;
    for (int at = 0; at < k / 2; ++at)
      sum += a_at(row, at) * b_at(column_of(width, row, at), column);
    assert(d[i] == sum);
  }
}

#define SHORT_FACTORS "{%4,%5}, {%8,%9}"
#define LONG_FACTORS "{%4,%5,%6,%7}, {%8,%9,%10,%11}"
#define SPARSE_MMA(T, letter, types, width, k, factors, selector)                         \
  {                                                                                       \
    const SparseOperands in = sparse_operands(width, k, selector);                        \
    T d[4] = {};                                                                          \
    asm volatile("mma.sp::ordered_metadata.sync.aligned.m16n8k" #k ".row.col." types      \
                 " {%0,%1,%2,%3}, " factors ", {%0,%1,%2,%3}, %12, " #selector ";"        \
                 : "+" letter(d[0]), "+" letter(d[1]), "+" letter(d[2]), "+" letter(d[3]) \
                 : "r"(in.a[0]), "r"(in.a[1]), "r"(in.a[2]), "r"(in.a[3]), "r"(in.b[0]),  \
                   "r"(in.b[1]), "r"(in.b[2]), "r"(in.b[3]), "r"(in.metadata));           \
    expect_sparse_product(d, width, k);                                                   \
  }

__global__ void sparse_kernel(){
    SPARSE_MMA(float, "f", "f32.tf32.tf32.f32", 32, 8, SHORT_FACTORS, 2)
        SPARSE_MMA(float, "f", "f32.tf32.tf32.f32", 32, 16, LONG_FACTORS, 0)
            SPARSE_MMA(float, "f", "f32.f16.f16.f32", 16, 16, SHORT_FACTORS, 3)
                SPARSE_MMA(float, "f", "f32.f16.f16.f32", 16, 32, LONG_FACTORS, 1)
                    SPARSE_MMA(int, "r", "s32.s8.s8.s32", 8, 32, SHORT_FACTORS, 1)
                        SPARSE_MMA(int, "r", "s32.s8.s8.s32", 8, 64, LONG_FACTORS, 0)
                            SPARSE_MMA(int, "r", "s32.s4.s4.s32", 4, 64, SHORT_FACTORS, 1)
                                SPARSE_MMA(int, "r", "s32.s4.s4.s32", 4, 128, LONG_FACTORS, 0)}

// A is 8 by 16, in rows of 32, and B is 16 by 32, in columns.
__global__ void fragment_kernel(half* a, half* b, float* d) {
  for (int i = threadIdx.x; i < 512; i += 32)
    a[i % 256] = a_at(i % 256 / 32, i % 32), b[i] = b_at(i % 16, i / 16), d[i % 256] = i % 256;
  __syncwarp();
  asm volatile(
      "{ .reg .b32 a<8>, b<8>; .reg .f32 c<8>;"
      "wmma.load.a.sync.aligned.row.m8n32k16.f16 {a0,a1,a2,a3,a4,a5,a6,a7}, [%0], 32;"
      "wmma.load.b.sync.aligned.col.m8n32k16.global.f16 {b0,b1,b2,b3,b4,b5,b6,b7}, [%1];"
      "wmma.load.c.sync.aligned.row.m8n32k16.f32 {c0,c1,c2,c3,c4,c5,c6,c7}, [%2];"
      "wmma.mma.sync.aligned.row.col.m8n32k16.f32.f32 {c0,c1,c2,c3,c4,c5,c6,c7},"
      " {a0,a1,a2,a3,a4,a5,a6,a7}, {b0,b1,b2,b3,b4,b5,b6,b7}, {c0,c1,c2,c3,c4,c5,c6,c7};"
      "wmma.store.d.sync.aligned.col.m8n32k16.f32 [%2], {c0,c1,c2,c3,c4,c5,c6,c7}; }" ::"l"(a),
      "l"(b), "l"(d)
      : "memory");
  __syncwarp();
  for (int row = 0, column = threadIdx.x; row < 8; ++row) {
    int sum = 32 * row + column;
    for (int k = 0; k < 16; ++k) sum += a_at(row, k) * b_at(k, column);
    assert(d[8 * column + row] == sum);
  }
}

__device__ int named[2] = {5, 6};
extern "C" __device__ __noinline__ int difference(int a, int b) {
  return a - b;
}
__device__ __noinline__ void leave_if(bool leaves) {
  if (leaves) asm volatile("exit;");
}

__global__ void leaving_kernel(int* stayed, bool meets) {
  leave_if(threadIdx.x % 3 != 1);
  int value = difference(named[0], 5);
  asm("ld.global.u32 %0, [named + 4];" : "=r"(value));
  asm("call (%0), difference, (%0, 5);" : "+r"(value));
  atomicAdd(stayed, meets ? __syncthreads_count(value) : value);
}

void control() {
  int* stayed = managed<int>(2);
  leaving_kernel<<<2, 60>>>(stayed, false);
  leaving_kernel<<<2, 60>>>(stayed + 1, true);
  EXPECT(stayed[0] == 40 && stayed[1] == 800);
}

void matrices() {
  sparse_kernel<<<1, 32>>>();
  fragment_kernel<<<1, 32>>>(managed<half>(256), managed<half>(512), managed<float>(256));
  eights_kernel<<<1, 32>>>();
  matrix_kernel<<<1, 32>>>();
}

int main(int count, char** arguments) {
  return run_cases(
      count, arguments,
      {CASE(syntax), CASE(memory), CASE(warps), CASE(copies), CASE(matrices), CASE(control)});
}
