// Stands in for libcuda.so.1 and libamdhip64.so. A kernel "runs" by raising SIGUSR2, which only
// replay_gdb.py takes an interest in: at once if launches block, else at the next wait.
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What cuda-gdb looks for in a driver.
uint32_t cudbgIpcFlag, cudbgRpcEnabled, cudbgApiClientPid, cudbgDebuggerInitialized,
    cudbgApiClientRevision, cudbgSessionId, cudbgAttachHandlerAvailable, cudbgEnableLaunchBlocking,
    cudbgResumeForAttachDetach, cudbgDebuggerCapabilities, cudbgReportDriverApiErrorFlags,
    cudbgReportedDriverApiErrorSource;
uint64_t cudbgReportedDriverApiErrorCode, cudbgReportedDriverApiErrorFuncNameSize,
    cudbgReportedDriverApiErrorFuncNameAddr, cudbgReportedDriverApiErrorNameSize,
    cudbgReportedDriverApiErrorNameAddr, cudbgReportedDriverApiErrorStringSize,
    cudbgReportedDriverApiErrorStringAddr, cudbgReportedDriverInternalErrorCode;
void cudbgReportDriverApiError(void) {}
void cudbgReportDriverInternalError(void) {}
// It turns away a debugger that comes late.
void cudbgApiAttach(void) {
  cudbgReportedDriverInternalErrorCode = 24;
}
void cudbgApiDetach(void) {}

static int queued;
// The arguments of the latest launch, added up, so that a test can see them arrive.
long received;

// What a stand-in for compute-sanitizer wants said of the second kernel.
static int check(void) {
  static int checked;
  const char* report = getenv("SANITIZER_REPORT");
  if (report == NULL || queued == 0 || ++checked < 2) return 0;
  FILE* log = fopen(getenv("SANITIZER_LOG"), "a");
  fputs(report, log);
  fclose(log);
  return 719;
}

static int drain(void) {
  const int status = check();
  signal(SIGUSR2, SIG_IGN);
  for (; queued > 0; --queued) raise(SIGUSR2);
  return status;
}

static int enqueue(long sum) {
  received = sum;
  ++queued;
  return getenv("CUDA_LAUNCH_BLOCKING") != NULL ? drain() : 0;
}

static int make_handle(void** handle) {
  *handle = malloc(1);
  return 0;
}

// NOLINTBEGIN
int cuMemFree(long address) {
  cudbgReportedDriverApiErrorCode = 1;
  cudbgReportedDriverApiErrorFuncNameAddr = (uint64_t) "cuMemFree";
  cudbgReportedDriverApiErrorFuncNameSize = sizeof "cuMemFree";
  cudbgReportDriverApiError();
  return 1;
}
int cuStreamSynchronize(void* stream) {
  return drain();
}
int cuStreamIsCapturing(void* stream, int* status) {
  return *status = 0;
}
int cuLibraryGetKernel(void** kernel, void* library, const char* name) {
  return make_handle(kernel);
}
int cuModuleGetFunction(void** kernel, void* module, const char* name) {
  return make_handle(kernel);
}
int cuLaunchKernel(void* kernel, int gx, int gy, int gz, int bx, int by, int bz, int shared,
                   long stream, long values, long extra) {
  return enqueue(gx + gy + gz + bx + by + bz + shared + stream + values + extra);
}
int cuLaunchKernelEx(int* how, void* kernel, long values, long extra) {
  return enqueue(how[0] + values + extra);
}
int cuGraphLaunch(long graph, long stream) {
  return enqueue(graph + stream);
}
int cuGetProcAddress_v2(const char* name, void** address, int version, uint64_t flags, int* found) {
  *address = !strcmp(name, "cuLaunchKernel")        ? (void*)cuLaunchKernel
             : !strcmp(name, "cuLibraryGetKernel")  ? (void*)cuLibraryGetKernel
             : !strcmp(name, "cuStreamSynchronize") ? (void*)cuStreamSynchronize
             : !strcmp(name, "cuGetProcAddress")    ? (void*)cuGetProcAddress_v2
                                                    : NULL;
  return *address != NULL ? 0 : 500;
}

struct dim3 {
  int x, y, z;
};
void __hipRegisterFunction(void) {}
int hipLaunchKernel(void* kernel, struct dim3 grid, struct dim3 block, long values, long shared,
                    long stream) {
  return enqueue(grid.x + grid.z + block.x + block.z + values + shared + stream);
}
int hipStreamSynchronize(void* stream) {
  return drain();
}
int hipStreamIsCapturing(void* stream, int* status) {
  return *status = 0;
}
// NOLINTEND
