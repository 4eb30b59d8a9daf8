// Stands in for CUDA's static runtime, which won't start on a stand-in driver. Like it, this looks
// up the driver's functions once, through cuGetProcAddress, and loads a module at its first launch.
#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>

// NOLINTBEGIN
namespace {

struct Size {
  unsigned x, y, z;
};
struct Configuration {
  Size grid, block;
  void* stream;
};
struct FatBinary {
  int magic, version;
  const char* data;
};

using Function = int(...);

struct Driver {
  Function *allocate, *allocate_host, *free, *copy, *make_stream, *wait, *load, *find, *launch;

  Driver() {
    auto* get = (Function*)dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    const auto entry = [&](const char* name) {
      Function* found = nullptr;
      get(name, &found, 13000, 0L, nullptr);
      return found;
    };
    entry("cuInit")(0);
    allocate = entry("cuMemAlloc");
    allocate_host = entry("cuMemAllocHost");
    free = entry("cuMemFree");
    copy = entry("cuMemcpyDtoH");
    make_stream = entry("cuStreamCreate");
    wait = entry("cuCtxSynchronize");
    load = entry("cuModuleLoadData");
    find = entry("cuModuleGetFunction");
    launch = entry("cuLaunchKernel");
  }
};

Driver& driver() {
  static Driver one;
  return one;
}

std::map<void*, const char*>& names() {
  static auto* by_stub = new std::map<void*, const char*>;
  return *by_stub;
}

const FatBinary* fat_binary;
thread_local Configuration pushed;

}  // namespace

#pragma GCC visibility push(hidden)
extern "C" {

void* __cudaRegisterFatBinary(FatBinary* image) {
  fat_binary = image;
  return image;
}
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaInitModule() {}
void __cudaRegisterFunction(void*, void* stub, char*, const char* name) {
  names()[stub] = name;
}
int __cudaPushCallConfiguration(Size grid, Size block, std::size_t, void* stream) {
  pushed = {grid, block, stream};
  return 0;
}
int __cudaPopCallConfiguration(Size* grid, Size* block, std::size_t* shared, void** stream) {
  *grid = pushed.grid;
  *block = pushed.block;
  *shared = 0;
  *stream = pushed.stream;
  return 0;
}
int __cudaGetKernel(void** kernel, void* stub) {
  static const std::uint64_t module = [] {
    std::uint64_t loaded = 0;
    driver().load(&loaded, memmem(fat_binary->data, 4096, "\177ELF", 4));
    return loaded;
  }();
  return driver().find(kernel, module, names()[stub]);
}
int __cudaLaunchKernel(void* kernel, Size g, Size b, void** values, std::size_t, void* stream) {
  return driver().launch(kernel, g.x, g.y, g.z, b.x, b.y, b.z, 0, stream, values, nullptr);
}
int cudaMalloc(void** address, std::size_t size) {
  return driver().allocate(address, size);
}
int cudaMallocHost(void** address, std::size_t size) {
  return driver().allocate_host(address, size);
}
int cudaFree(void* address) {
  return driver().free(address);
}
int cudaMemcpy(void* to, void* from, std::size_t size) {
  return driver().copy(to, from, size);
}
int cudaStreamCreateWithFlags(void** stream, unsigned flags) {
  return driver().make_stream(stream, flags);
}
int cudaDeviceSynchronize() {
  return driver().wait(nullptr);
}
}
// NOLINTEND
