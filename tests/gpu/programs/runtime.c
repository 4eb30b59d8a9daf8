// Stands in for CUDA's static runtime under the code that nvcc writes. The real one won't start on
// a stand-in driver. Like it, this exports nothing and finds the driver through cuGetProcAddress.
#include <dlfcn.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

struct dim3 {
  unsigned x, y, z;
};
static struct dim3 pushed_grid, pushed_block;
static const char* kernel_name;

// NOLINTBEGIN
typedef int Function();

static Function* entry(const char* name) {
  Function* get = (Function*)dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
  Function* found = NULL;
  get("cuGetProcAddress", &get, 13000, 0L, NULL);
  get(name, &found, 13000, 0L, NULL);
  return found;
}

void* __cudaRegisterFatBinary(void* image) {
  return image;
}
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}
void __cudaInitModule(void) {}
void __cudaRegisterFunction(void* module, void* stub, char* device, const char* name) {
  kernel_name = name;
}
int __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block) {
  pushed_grid = grid;
  pushed_block = block;
  return 0;
}
int __cudaPopCallConfiguration(struct dim3* grid, struct dim3* block, size_t* shared,
                               void** stream) {
  *grid = pushed_grid;
  *block = pushed_block;
  *shared = 0;
  *stream = NULL;
  return 0;
}
int __cudaGetKernel(void** kernel, void* stub) {
  return entry("cuLibraryGetKernel")(kernel, NULL, kernel_name);
}
int __cudaLaunchKernel(void* kernel, struct dim3 g, struct dim3 b, void** values, size_t shared,
                       void* stream) {
  return entry("cuLaunchKernel")(kernel, g.x, g.y, g.z, b.x, b.y, b.z, 0, stream, values, NULL);
}
int cudaDeviceSynchronize(void) {
  return entry("cuStreamSynchronize")(NULL);
}
// NOLINTEND
