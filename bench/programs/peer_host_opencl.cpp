// Its third argument is the path of peer_kernels.h.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <fstream>
#include <sstream>

#include "peer_timing.h"

constexpr const char* definitions = R"(
#define KERNEL __kernel
#define GLOBAL __global
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP get_group_id
#define LOCAL get_local_id
)";

int main(int, char** words) {
  Work work(words);
  std::ostringstream source;
  source << definitions << std::ifstream(words[3]).rdbuf();
  const std::string text = source.str();
  const char* start = text.c_str();

  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS) {
    std::fputs("there is no OpenCL device\n", stderr);
    return 1;
  }
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &start, nullptr, nullptr);
  if (clBuildProgram(program, 1, &device, "", nullptr, nullptr) != CL_SUCCESS) return 1;
  cl_kernel kernel = clCreateKernel(program, work.kernel.c_str(), nullptr);
  cl_mem buffers[2];
  for (int i = 0; i < 2; ++i) {
    buffers[i] =
        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, work.bytes(), work.data.data(), nullptr);
    clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]);
  }
  clSetKernelArg(kernel, 2, sizeof work.n, &work.n);
  const size_t all[] = {size_t(work.n), size_t(work.n)};
  const size_t group[] = {work.is_square() ? 16U : 256U, 16};
  work.time([&] {
    clEnqueueNDRangeKernel(queue, kernel, work.is_square() ? 2 : 1, nullptr, all, group, 0, nullptr,
                           nullptr);
    clFinish(queue);
  });
  clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, work.bytes(), work.data.data(), 0, nullptr,
                      nullptr);
  work.report();
}
