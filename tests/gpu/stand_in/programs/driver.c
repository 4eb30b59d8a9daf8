// Stands in for libcuda.so.1. The GPU is in server.py, whose socket $STAND_IN_GPU names.
// $STAND_IN_SCENE chooses something unusual for it to do.
//
// With ATTACH_BY_DESCRIPTOR it takes a late debugger as drivers do from CUDA 13.1 on, on a thread
// of its own. Without, the debugger calls cudbgApiAttach on one of the program's threads.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// NOLINTBEGIN
#define MEMORY 0x600020000000
#define MEMORY_SIZE (16 << 20)
#define ATTACH_NOT_POSSIBLE 0x28

uint32_t cudbgIpcFlag, cudbgRpcEnabled, cudbgApiClientPid, cudbgApiClientRevision, cudbgSessionId;
uint32_t cudbgDebuggerInitialized, cudbgEnableLaunchBlocking, cudbgResumeForAttachDetach;
uint32_t cudbgDebuggerCapabilities, cudbgAttachHandlerAvailable, cudbgUseExternalDebugger = 1;
uint32_t cudbgReportDriverApiErrorFlags, cudbgReportedDriverApiErrorSource;
uint64_t cudbgReportedDriverApiErrorCode, cudbgReportedDriverInternalErrorCode;
uint64_t cudbgReportedDriverApiErrorFuncNameAddr, cudbgReportedDriverApiErrorFuncNameSize;
uint64_t cudbgReportedDriverApiErrorNameAddr, cudbgReportedDriverApiErrorNameSize;
uint64_t cudbgReportedDriverApiErrorStringAddr, cudbgReportedDriverApiErrorStringSize;
uint32_t cudbgEnablePreemptionDebugging;
void cudbgReportDriverApiError(void) {}
void cudbgReportDriverInternalError(void) {}

static int memory = -1;
static int constructed;

__attribute__((constructor)) static void construct(void) {
  constructed = 1;
}

static int scene_is(const char* name) {
  const char* scene = getenv("STAND_IN_SCENE");
  return scene != NULL && strcmp(scene, name) == 0;
}

// Returns the server's status. Its answer may go on with a number, and then with text to print.
static int call(uint64_t* number, const char* format, ...) {
  char line[1024];
  int size = sprintf(line, "%d %d ", getpid(), gettid());
  va_list arguments;
  va_start(arguments, format);
  size += vsprintf(line + size, format, arguments);
  va_end(arguments);
  line[size++] = '\n';
  struct sockaddr_un address = {AF_UNIX};
  strcpy(address.sun_path, getenv("STAND_IN_GPU"));
  const int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(server, (struct sockaddr*)&address, sizeof address) != 0) abort();
  if (write(server, line, size) != size) abort();
  size = TEMP_FAILURE_RETRY(read(server, line, sizeof line - 1));
  close(server);
  if (size <= 0) abort();
  line[size] = '\0';
  char* rest = NULL;
  const int status = strtol(line, &rest, 10);
  const uint64_t value = strtoull(rest, &rest, 10);
  if (number != NULL) *number = value;
  if (rest[0] == ' ') fputs(rest + 1, stderr);
  return status;
}

static int checked(int status, const char* function) {
  if (status == 0 || !cudbgIpcFlag) return status;
  cudbgReportedDriverApiErrorCode = status;
  cudbgReportedDriverApiErrorFuncNameAddr = (uint64_t)function;
  cudbgReportedDriverApiErrorFuncNameSize = strlen(function) + 1;
  cudbgReportDriverApiError();
  return status;
}

static void meet_debugger(void) {
  const char* folder = getenv("TMPDIR") != NULL ? getenv("TMPDIR") : "/tmp";
  char session[512];
  sprintf(session, "%s/cuda-dbg/%u/session%u", folder, cudbgApiClientPid, cudbgSessionId);
  if (access(session, F_OK) != 0) return;
  call(NULL, "debugger %s", session);
  cudbgDebuggerInitialized = 1;
}

static void take_late_debugger(void) {
  meet_debugger();
  cudbgResumeForAttachDetach = memory >= 0;
  if (memory < 0 || !cudbgDebuggerInitialized) return;
  call(NULL, "attach");
  cudbgIpcFlag = 1;
}

void cudbgApiAttach(void) {
  static int attempts;
  // No library can be expected to work before its constructors have run.
  if (!constructed) abort();
  const int is_busy = scene_is("busy") && ++attempts <= 2;
  cudbgReportedDriverInternalErrorCode = is_busy ? ATTACH_NOT_POSSIBLE : 0;
  if (!is_busy) take_late_debugger();
}

void cudbgApiDetach(void) {
  cudbgResumeForAttachDetach = memory >= 0;
}

#ifdef ATTACH_BY_DESCRIPTOR
int32_t cudbgInitiateDebuggerAttachProcedureFd = -1;
void cudbgReportAttachProcedureFinished(void) {}

static void finish_attach(void) {
  take_late_debugger();
  cudbgReportAttachProcedureFinished();
}

static void* own_thread(void* unused) {
  int ends[2];
  char byte;
  if (pipe(ends) != 0) abort();
  cudbgInitiateDebuggerAttachProcedureFd = ends[1];
  while (TEMP_FAILURE_RETRY(read(ends[0], &byte, 1)) == 1) finish_attach();
  return NULL;
}
#else
static void finish_attach(void) {}

static void* own_thread(void* unused) {
  for (;;) pause();
}
#endif

int cuInit(unsigned flags) {
  if (memory >= 0) return 0;
  if (cudbgIpcFlag && !cudbgDebuggerInitialized) meet_debugger();
  if (cudbgRpcEnabled && !cudbgDebuggerInitialized) finish_attach();
  const int file = memfd_create("gpu", MFD_CLOEXEC);
  if (ftruncate(file, MEMORY_SIZE) != 0) abort();
  mmap((void*)MEMORY, MEMORY_SIZE, PROT_NONE, MAP_SHARED | MAP_FIXED_NOREPLACE, file, 0);
  const char* scene = getenv("STAND_IN_SCENE");
  const int status = call(NULL, "start %d %s", file, scene != NULL ? scene : "usual");
  memory = file;
  cudbgAttachHandlerAvailable = 1;
  pthread_t thread;
  pthread_create(&thread, NULL, own_thread, NULL);
  return status;
}

int cuMemAlloc(uint64_t* address, size_t size) {
  return call(address, "allocate %zu", size);
}
int cuMemAllocHost(void** address, size_t size) {
  cuMemAlloc((uint64_t*)address, size);
  return mprotect(*address, size, PROT_READ | PROT_WRITE);
}
int cuMemFree(uint64_t address) {
  return checked(address - MEMORY >= MEMORY_SIZE, __func__);
}
int cuStreamCreate(uint64_t* stream, unsigned flags) {
  static uint64_t latest = 0x100;
  *stream = ++latest;
  return 0;
}
int cuStreamIsCapturing(uint64_t stream, int* status) {
  return *status = 0;
}
int cuStreamSynchronize(uint64_t stream) {
  return checked(call(NULL, "wait %lu", stream), __func__);
}
int cuCtxGetCurrent(uint64_t* context) {
  *context = 0xC0;
  return 0;
}
int cuCtxSynchronize(void) {
  if (scene_is("back-end-error") && cudbgDebuggerInitialized) call(NULL, "break_down");
  if (scene_is("driver-error")) {
    cudbgReportedDriverInternalErrorCode = 10;
    cudbgReportDriverInternalError();
  }
  return checked(call(NULL, "wait all"), __func__);
}
int cuMemcpyDtoH(void* to, uint64_t from, size_t size) {
  const int status = cuStreamSynchronize(0);
  return status != 0 ? status : pread(memory, to, size, from - MEMORY) != size;
}

int cuModuleLoadData(uint64_t* module, const Elf64_Ehdr* image) {
  const size_t sections = image->e_shoff + image->e_shnum * image->e_shentsize;
  const size_t segments = image->e_phoff + image->e_phnum * image->e_phentsize;
  const size_t size = sections > segments ? sections : segments;
  uint64_t copy = 0;
  cuMemAlloc(&copy, size);
  if (pwrite(memory, image, size, copy - MEMORY) != size) abort();
  return call(module, "load %lu %zu", copy, size);
}

struct Kernel {
  uint64_t module;
  const char* name;
};

int cuModuleGetFunction(struct Kernel** kernel, uint64_t module, const char* name) {
  *kernel = malloc(sizeof **kernel);
  **kernel = (struct Kernel){module, strdup(name)};
  return 0;
}
int cuFuncGetName(const char** name, struct Kernel* kernel) {
  *name = kernel->name;
  return 0;
}

static int find_parameter(struct Kernel* kernel, size_t index, size_t* offset, size_t* size) {
  uint64_t both = 0;
  const int status = call(&both, "parameter %lu %s %zu", kernel->module, kernel->name, index);
  *offset = both >> 32;
  *size = (uint32_t)both;
  return status;
}
int cuFuncGetParamInfo(struct Kernel* kernel, size_t index, size_t* offset, size_t* size) {
  const int knows = !scene_is("no-parameters");
  return checked(knows ? find_parameter(kernel, index, offset, size) : 1, __func__);
}

int cuLaunchKernel(struct Kernel* kernel, int gx, int gy, int gz, int bx, int by, int bz,
                   int shared, uint64_t stream, unsigned char** values, void** extra) {
  char arguments[256] = "";
  size_t offset, size;
  for (size_t index = 0; find_parameter(kernel, index, &offset, &size) == 0; ++index) {
    while (strlen(arguments) < 2 * offset) strcat(arguments, "00");
    for (size_t at = 0; at < size; ++at)
      sprintf(arguments + 2 * (offset + at), "%02x", values[index][at]);
  }
  const int status = call(NULL, "launch %lu %s %d %d %lu %s", kernel->module, kernel->name, gx, bx,
                          stream, arguments);
  const int blocks = getenv("CUDA_LAUNCH_BLOCKING") != NULL || cudbgEnableLaunchBlocking;
  return checked(status == 0 && blocks ? call(NULL, "wait %lu", stream) : status, __func__);
}

int cuGetProcAddress_v2(const char* name, void** address, int version, uint64_t flags, int* found) {
#define OFFER(function) \
  if (strcmp(name, #function) == 0) return *address = (void*)function, 0;
  OFFER(cuInit)
  OFFER(cuMemAlloc)
  OFFER(cuMemAllocHost)
  OFFER(cuMemFree)
  OFFER(cuMemcpyDtoH)
  OFFER(cuStreamCreate)
  OFFER(cuStreamSynchronize)
  OFFER(cuCtxSynchronize)
  OFFER(cuModuleLoadData)
  OFFER(cuModuleGetFunction)
  OFFER(cuLaunchKernel)
  return 500;
}
// NOLINTEND
