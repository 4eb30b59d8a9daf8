// Uses NVRTC and the driver API as their manuals describe, and prints each expectation that fails.
#include <cuda.h>
#include <nvrtc.h>

#include <cstdio>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#define EXPECT(...) \
  if (!(__VA_ARGS__)) std::printf("line %d: %s\n", __LINE__, #__VA_ARGS__)
#define OK(call) EXPECT((call) == 0)

// NVRTC has no C library, so a source may use its names.
const char* const source = R"(
#include "lib/factor.h"
typedef long long int64_t;
__constant__ int offset = 1;
namespace n { __device__ float table[3]; }
struct Pair { char tag; double value; };
extern "C" __global__ void select(char by, int64_t* out, Pair pair = Pair{0, 0}) {
  out[threadIdx.x] = threadIdx.x * by * FACTOR + offset + pair.value + BIAS;
}
template <class T> __global__ void fill(T* out, T value) { out[threadIdx.x] = value + n::table[1]; }
template __global__ void fill<int>(int*, int);
static __global__ void fail() { __trap(); }
)";

struct Built {
  nvrtcResult result;
  std::string image, log;
  std::vector<std::string> names;
};

Built build(const char* text, std::vector<const char*> options,
            std::vector<const char*> names = {}) {
  const char* header = "#define FACTOR 10\n";
  const char* header_name = "lib/factor.h";
  nvrtcProgram program;
  OK(nvrtcCreateProgram(&program, text, "k.cu", 1, &header, &header_name));
  for (const char* name : names) OK(nvrtcAddNameExpression(program, name));
  Built built{nvrtcCompileProgram(program, options.size(), options.data())};
  size_t size;
  nvrtcGetProgramLogSize(program, &size);
  built.log.resize(size);
  nvrtcGetProgramLog(program, &built.log[0]);
  nvrtcGetPTXSize(program, &size);
  built.image.resize(size);
  nvrtcGetPTX(program, &built.image[0]);
  for (const char* name : names) {
    const char* lowered = "";
    OK(nvrtcGetLoweredName(program, name, &lowered));
    built.names.push_back(lowered);
  }
  OK(nvrtcDestroyProgram(&program));
  return built;
}

template <class T>
T element(CUdeviceptr array, int index) {
  T value{};
  OK(cuMemcpyDtoH(&value, array + index * sizeof value, sizeof value));
  return value;
}

CUresult launch(CUmodule module, const std::string& name, std::vector<void*> arguments,
                void** extra = nullptr) {
  CUfunction function = nullptr;
  if (CUresult result = cuModuleGetFunction(&function, module, name.c_str())) return result;
  return cuLaunchKernel(function, 1, 1, 1, 4, 1, 1, 0, nullptr, extra ? nullptr : arguments.data(),
                        extra);
}

void use_module(const Built& built, CUdeviceptr out) {
  CUmodule module, twin;
  OK(cuModuleLoadData(&module, built.image.data()));
  OK(cuModuleLoadData(&twin, built.image.data()));
  CUdeviceptr offset, table;
  size_t size;
  OK(cuModuleGetGlobal(&offset, &size, module, "offset"));
  EXPECT(size == 4 && element<int>(offset, 0) == 1);
  OK(cuMemsetD32(offset, 5000, 1));
  EXPECT(cuMemsetD32(offset, 1, 2) == CUDA_ERROR_INVALID_VALUE);

  struct Pair {
    char tag;
    double value;
  };
  struct {
    char by;
    CUdeviceptr out;
    Pair pair;
  } packed = {2, out, {0, 700}};
  OK(launch(module, "select", {&packed.by, &out, &packed.pair}));
  EXPECT(element<long long>(out, 3) == 5763);
  size = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  OK(launch(twin, "select", {}, extra));
  EXPECT(element<long long>(out, 3) == 764);
  size = 16;
  EXPECT(launch(twin, "select", {}, extra) == CUDA_ERROR_INVALID_VALUE);

  EXPECT(built.names[0] == "_Z4fillIfEvPT_S0_" && built.names[1] == "_ZN1n5tableE");
  const float values[] = {0, 0.25F, 0};
  OK(cuModuleGetGlobal(&table, &size, module, built.names[1].c_str()));
  OK(cuMemcpyHtoD(table, values, size));
  float real = 2;
  int whole = 9;
  OK(launch(module, built.names[0], {&out, &real}));
  EXPECT(element<float>(out, 3) == 2.25F);
  OK(launch(module, "_Z4fillIiEvPT_S0_", {&out, &whole}));
  EXPECT(element<int>(out, 3) == 9);
  CUfunction staged;
  OK(cuModuleGetFunction(&staged, module, "_Z4fillIiEvPT_S0_"));
  OK(cuFuncSetBlockShape(staged, 3, 1, 1));
  OK(cuParamSetv(staged, 0, &out, 8));
  OK(cuParamSeti(staged, 8, 11));
  OK(cuParamSetSize(staged, 12));
  OK(cuLaunchGrid(staged, 1, 1));
  EXPECT(element<int>(out, 2) == 11 && element<int>(out, 3) == 9);
  EXPECT(cuParamSeti(staged, 4094, 0) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(launch(module, "fill", {}) == CUDA_ERROR_NOT_FOUND);
  OK(cuModuleUnload(twin));
  EXPECT(launch(twin, "select", {}) == CUDA_ERROR_INVALID_HANDLE);
}

void link_two(CUdeviceptr out) {
  Built parts[] = {
      build("__device__ int seven() { return 7; }", {"-rdc=true"}),
      build("__device__ int seven(); extern \"C\" __global__ void k(int* a) { *a = seven(); }",
            {"--device-c"})};
  CUlinkState state;
  OK(cuLinkCreate(0, nullptr, nullptr, &state));
  for (Built& part : parts)
    OK(cuLinkAddData(state, CU_JIT_INPUT_PTX, &part.image[0], part.image.size(), "", 0, nullptr,
                     nullptr));
  void* image = nullptr;
  CUmodule module = nullptr;
  OK(cuLinkComplete(state, &image, nullptr));
  OK(cuModuleLoadData(&module, image));
  OK(cuLinkDestroy(state));
  OK(launch(module, "k", {&out}));
  EXPECT(element<int>(out, 0) == 7);
}

void use_memory_and_events(CUdeviceptr out) {
  CUstream stream;
  CUevent start, end;
  OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  OK(cuEventCreate(&start, 0));
  OK(cuEventCreate(&end, 0));
  OK(cuEventRecord(start, stream));
  OK(cuMemsetD8Async(out, 0, 32, stream));
  OK(cuMemsetD2D16Async(out, 8, 0x1234, 2, 3, stream));
  OK(cuEventRecord(end, stream));
  OK(cuEventSynchronize(end));
  float time = -1;
  OK(cuEventElapsedTime(&time, start, end));
  EXPECT(time >= 0);
  short corner[2][2] = {};
  CUDA_MEMCPY2D rows = {};
  rows.srcMemoryType = CU_MEMORYTYPE_DEVICE, rows.srcDevice = out, rows.srcPitch = 8;
  rows.srcXInBytes = 2, rows.srcY = 2, rows.WidthInBytes = 4, rows.Height = 2;
  rows.dstMemoryType = CU_MEMORYTYPE_HOST, rows.dstHost = corner, rows.dstPitch = 4;
  OK(cuMemcpy2D(&rows));
  EXPECT(corner[0][0] == 0x1234 && corner[0][1] == 0 && corner[1][0] == 0);
  OK(cuStreamDestroy(stream));
  EXPECT(cuStreamSynchronize(stream) == CUDA_ERROR_INVALID_HANDLE);
}

int main() {
  CUdevice device;
  CUcontext context;
  CUdeviceptr out;
  CUmodule module;
  OK(cuInit(0));
  OK(cuDeviceGet(&device, 0));
  OK(cuCtxCreate(&context, 0, device));
  OK(cuMemAlloc(&out, 32));
  std::thread([&] { EXPECT(cuMemsetD8(out, 0, 1) == CUDA_ERROR_INVALID_CONTEXT); }).join();

  const Built built =
      build(source, {"--gpu-architecture=compute_80", "-D BIAS=3", "-default-device"},
            {"fill<float>", "&n::table", "fail"});
  std::printf("%s", built.log.c_str());
  use_module(built, out);
  link_two(out);
  use_memory_and_events(out);

  const Built wrong = build("\n__global__ void k() { misspelt(); }", {});
  EXPECT(wrong.result == NVRTC_ERROR_COMPILATION);
  EXPECT(wrong.log.find("k.cu:2:") != wrong.log.npos &&
         wrong.log.find("misspelt") != wrong.log.npos);
  EXPECT(build("", {"--no-such-option"}).result == NVRTC_ERROR_INVALID_OPTION);
  EXPECT(cuModuleLoadData(&module, ".version 8.0\n.target sm_80\n") ==
         CUDA_ERROR_NO_BINARY_FOR_GPU);
  EXPECT(cuModuleLoadData(&module, built.image.substr(0, 999).c_str()) == CUDA_ERROR_INVALID_IMAGE);

  // A fault lasts as long as its context.
  OK(cuModuleLoadData(&module, built.image.data()));
  launch(module, built.names[2], {});
  EXPECT(cuCtxSynchronize() != CUDA_SUCCESS);
  OK(cuCtxDestroy(context));
  OK(cuCtxCreate(&context, 0, device));
  OK(cuCtxSynchronize());
  EXPECT(cuMemGetAddressRange(nullptr, nullptr, out) == CUDA_ERROR_NOT_FOUND);
  std::puts("done");
}
