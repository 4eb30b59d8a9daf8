// The expected values follow the programming guide's appendix on texture fetching.
#include <cassert>

#include "expect.h"

template <class T>
cudaArray_t array_of(std::initializer_list<T> values, size_t width, size_t height, size_t depth = 0,
                     unsigned int flags = 0) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
  cudaArray_t array = nullptr;
  OK(cudaMalloc3DArray(&array, &format, make_cudaExtent(width, height, depth), flags));
  height += height == 0;
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr((void*)values.begin(), width * sizeof(T), width, height);
  copy.dstArray = array;
  copy.extent = make_cudaExtent(width, height, depth + (depth == 0));
  copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&copy));
  return array;
}

cudaResourceDesc resource_of(cudaArray_t array) {
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array;
  return resource;
}

cudaTextureObject_t texture_of(const cudaResourceDesc& resource, cudaTextureDesc sampling = {}) {
  cudaTextureObject_t texture = 0;
  OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  return texture;
}

__global__ void sample(cudaTextureObject_t texture, float x, float* out) {
  *out = tex1D<float>(texture, x);  // @sample
}

float sampled(cudaTextureObject_t texture, float x) {
  static float* out = managed<float>(1);
  sample<<<1, 1>>>(texture, x, out);
  cudaDeviceSynchronize();
  return *out;
}

void addressing() {
  const cudaResourceDesc row = resource_of(array_of({10.f, 20.f, 30.f, 40.f}, 4, 0));
  const auto at = [&](cudaTextureAddressMode mode, bool is_normalised, bool blends, float x) {
    cudaTextureDesc sampling = {};
    sampling.addressMode[0] = mode;
    sampling.normalizedCoords = is_normalised;
    sampling.filterMode = blends ? cudaFilterModeLinear : cudaFilterModePoint;
    sampling.borderColor[0] = -2;
    return sampled(texture_of(row, sampling), x);
  };
  EXPECT(at(cudaAddressModeClamp, false, false, 1.99f) == 20);
  EXPECT(at(cudaAddressModeClamp, false, false, -5) == 10);
  EXPECT(at(cudaAddressModeWrap, false, false, 5) == 40);
  EXPECT(at(cudaAddressModeWrap, true, false, 1.25f) == 20);
  EXPECT(at(cudaAddressModeWrap, true, false, -0.1f) == 40);
  EXPECT(at(cudaAddressModeMirror, true, false, 1.3f) == 30);
  EXPECT(at(cudaAddressModeBorder, false, false, 4) == -2);
  EXPECT(at(cudaAddressModeClamp, false, true, 1.5f) == 20);
  EXPECT(at(cudaAddressModeClamp, false, true, 1.75f) == 22.5f);
  EXPECT(at(cudaAddressModeClamp, false, true, 0.6f) == 10 + 10 * 26 / 256.f);
  EXPECT(at(cudaAddressModeWrap, true, true, 0) == 25);
  EXPECT(at(cudaAddressModeBorder, false, true, 0) == 4);
}

__global__ void read_all(cudaTextureObject_t plane, cudaTextureObject_t cube,
                         cudaTextureObject_t layers, cudaTextureObject_t line) {
  const float4 colour = tex2D<float4>(plane, 1, 1);
  assert(colour.x == 0.5f && colour.y == 0.25f && colour.z == 0 && colour.w == 1);
  const float4 greens = tex2Dgather<float4>(plane, 1, 1, 1);
  assert(greens.x == 1 && greens.y == 0 && greens.z == 0 && greens.w == 0);
  assert(tex3D<short>(cube, 1, 0, 1) == -6);
  assert(tex2DLayered<short>(layers, 0, 1, 1) == 7);
  assert(tex1Dfetch<int2>(line, 1).y == 3 && tex1Dfetch<int2>(line, 2).x == 0);
}

void formats() {
  cudaTextureDesc blended = {};
  blended.filterMode = cudaFilterModeLinear;
  const cudaResourceDesc plane = resource_of(
      array_of<uchar4>({{255, 0, 0, 255}, {255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 0, 255}}, 2, 2,
                       0, cudaArrayTextureGather));
  cudaTextureObject_t refused = 0;
  EXPECT(cudaCreateTextureObject(&refused, &plane, &blended, nullptr) ==
         cudaErrorInvalidFilterSetting);
  cudaGetLastError();
  blended.readMode = cudaReadModeNormalizedFloat;

  cudaResourceDesc line = {};
  line.resType = cudaResourceTypeLinear;
  int* numbers = managed<int>(4);
  numbers[3] = 3;
  line.res.linear = {numbers, cudaCreateChannelDesc<int2>(), 4 * sizeof(int)};
  const std::initializer_list<short> eight = {1, 2, 3, 4, 5, -6, 7, 8};
  read_all<<<1, 1>>>(texture_of(plane, blended), texture_of(resource_of(array_of(eight, 2, 2, 2))),
                     texture_of(resource_of(array_of(eight, 2, 2, 2, cudaArrayLayered))),
                     texture_of(line));
}

__global__ void negate(cudaSurfaceObject_t surface) {
  const int x = threadIdx.x * sizeof(int), y = threadIdx.y;
  surf2Dwrite(-surf2Dread<int>(surface, x, y, cudaBoundaryModeZero), surface, x, y,
              cudaBoundaryModeZero);
}

void surfaces() {
  cudaArray_t array = array_of({1, 2, 3, 4}, 2, 2, 0, cudaArraySurfaceLoadStore);
  const cudaResourceDesc resource = resource_of(array);
  cudaSurfaceObject_t surface = 0;
  OK(cudaCreateSurfaceObject(&surface, &resource));
  negate<<<1, dim3(3, 3)>>>(surface);
  int out[4] = {};
  OK(cudaMemcpy2DFromArray(out, 8, array, 0, 0, 8, 2, cudaMemcpyDeviceToHost));
  EXPECT(out[0] == -1 && out[3] == -4);
  OK(cudaDestroySurfaceObject(surface));
  OK(cudaFreeArray(array));
}

__global__ void read_levels(cudaTextureObject_t nearest, cudaTextureObject_t blended,
                            cudaTextureObject_t view) {
  assert(tex2D<float>(nearest, .1f, .1f) == 1 && tex2DLod<float>(nearest, .1f, .1f, .6f) == 10);
  assert(tex2DLod<float>(nearest, .9f, .1f, 1) == 11 && tex2DLod<float>(nearest, 0, 0, 9) == 100);
  assert(tex2DLod<float>(blended, .1f, .1f, 1.25f) == 32.5f);
  assert(tex2DGrad<float>(nearest, .1f, .1f, {.25f, 0}, {0, .5f}) == 10);
  assert(tex2DLod<unsigned>(view, .1f, .1f, 0) == __float_as_uint(10));
  float4 texel;
  asm("tex.level.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}], 0f3F800000;"
      : "=f"(texel.x), "=f"(texel.y), "=f"(texel.z), "=f"(texel.w)
      : "l"(nearest), "f"(.9f), "f"(.9f));
  assert(texel.x == 13);
}

void mipmaps() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
  OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, {4, 4, 0}, 9));
  for (int level = 0, first = 1; level < 3; ++level, first *= 10) {
    float values[16];
    for (int i = 0; i < 16; ++i) values[i] = first + i;
    cudaArray_t array;
    const int side = 4 >> level;
    OK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
    OK(cudaMemcpy2DToArray(array, 0, 0, values, 4 * side, 4 * side, side, cudaMemcpyHostToDevice));
  }
  cudaTextureDesc nearest = {};
  nearest.normalizedCoords = 1;
  nearest.maxMipmapLevelClamp = 2;
  cudaTextureDesc blended = nearest;
  blended.mipmapFilterMode = cudaFilterModeLinear;
  const cudaResourceViewDesc as_bits = {cudaResViewFormatUnsignedInt1, 4, 4, 0, 1, 2};
  cudaTextureObject_t view;
  OK(cudaCreateTextureObject(&view, &resource, &nearest, &as_bits));
  read_levels<<<1, 1>>>(texture_of(resource, nearest), texture_of(resource, blended), view);
  OK(cudaDeviceSynchronize());
  OK(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));
}

// Each face has 2 by 2 texels, numbered from 4 times its own number.
__global__ void read_faces(cudaTextureObject_t cube, cudaTextureObject_t seamless,
                           cudaSurfaceObject_t surface) {
  assert(texCubemap<float>(cube, 2, 1, 1) == 0 && texCubemap<float>(cube, 2, 1, -1) == 1);
  assert(texCubemap<float>(cube, -2, 1, 1) == 5 && texCubemap<float>(cube, -2, -1, -1) == 6);
  assert(texCubemap<float>(cube, 1, 2, 1) == 11 && texCubemap<float>(cube, 1, -2, 1) == 13);
  assert(texCubemap<float>(cube, 1, 1, 2) == 17 && texCubemap<float>(cube, 1, 1, -2) == 20);
  assert(texCubemap<float>(seamless, 2, 1, 2) == (0 + 17) / 2.f);
  assert(surfCubemapread<float>(surface, 4, 1, 5) == 23);
}

__global__ void read_by_ptx(cudaTextureObject_t plane, cudaSurfaceObject_t surface) {
  int4 four;
  asm("tld4.r.2d.v4.s32.f32 {%0, %1, %2, %3}, [%4, {%5, %5}];"
      : "=r"(four.x), "=r"(four.y), "=r"(four.z), "=r"(four.w)
      : "l"(plane), "f"(1.f));
  assert(four.x == 3 && four.y == 4 && four.z == 2 && four.w == 1);
  asm volatile("sust.b.2d.v2.b32.trap [%0, {0, 1}], {%1, %2};" ::"l"(surface), "r"(8), "r"(9));
  asm volatile("suld.b.2d.b32.clamp {%0}, [%1, {40, 1}];" : "=r"(four.x) : "l"(surface));
  assert(four.x == 9);
}

void cube_maps() {
  const cudaResourceDesc cube = resource_of(array_of<float>(
      {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23}, 2, 2,
      6, cudaArrayCubemap | cudaArraySurfaceLoadStore));
  cudaTextureDesc plain = {};
  plain.normalizedCoords = 1;
  cudaTextureDesc seamless = plain;
  seamless.filterMode = cudaFilterModeLinear;
  seamless.seamlessCubemap = 1;
  cudaSurfaceObject_t surface;
  OK(cudaCreateSurfaceObject(&surface, &cube));
  read_faces<<<1, 1>>>(texture_of(cube, plain), texture_of(cube, seamless), surface);
}

void instructions() {
  const cudaResourceDesc plane = resource_of(
      array_of({1, 2, 3, 4}, 2, 2, 0, cudaArraySurfaceLoadStore | cudaArrayTextureGather));
  cudaSurfaceObject_t surface;
  OK(cudaCreateSurfaceObject(&surface, &plane));
  read_by_ptx<<<1, 1>>>(texture_of(plane), surface);
}

int main(int count, char** arguments) {
  if (count > 1 && std::strcmp(arguments[1], "destroyed") == 0) {
    const cudaTextureObject_t texture = texture_of(resource_of(array_of({1.f}, 1, 0)));
    OK(cudaDestroyTextureObject(texture));
    return sampled(texture, 0);
  }
  return run_cases(count, arguments,
                   {CASE(addressing), CASE(formats), CASE(surfaces), CASE(mipmaps), CASE(cube_maps),
                    CASE(instructions)});
}
