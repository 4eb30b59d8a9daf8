// What benchmarks ask of NVML, answered for the CPU device. It has no sensors, and no settings.
#pragma once

#include <string.h>

#include "cuda_runtime_api.h"

#define NVML_DEVICE_NAME_BUFFER_SIZE 64
#define NVML_DEVICE_NAME_V2_BUFFER_SIZE 96
#define NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE 80
#define NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE 32

typedef enum nvmlReturn_enum {
  NVML_SUCCESS = 0,
  NVML_ERROR_UNINITIALIZED = 1,
  NVML_ERROR_INVALID_ARGUMENT = 2,
  NVML_ERROR_NOT_SUPPORTED = 3,
  NVML_ERROR_NO_PERMISSION = 4,
  NVML_ERROR_NOT_FOUND = 6,
  NVML_ERROR_INSUFFICIENT_SIZE = 7,
  NVML_ERROR_DRIVER_NOT_LOADED = 9,
  NVML_ERROR_UNKNOWN = 999
} nvmlReturn_t;

typedef enum nvmlClockType_enum {
  NVML_CLOCK_GRAPHICS,
  NVML_CLOCK_SM,
  NVML_CLOCK_MEM,
  NVML_CLOCK_VIDEO
} nvmlClockType_t;
typedef enum nvmlTemperatureSensors_enum { NVML_TEMPERATURE_GPU } nvmlTemperatureSensors_t;

struct nvmlDevice_st {
  int index;
};
typedef struct nvmlDevice_st* nvmlDevice_t;
typedef struct nvmlMemory_st {
  unsigned long long total, free, used;
} nvmlMemory_t;
typedef struct nvmlUtilization_st {
  unsigned int gpu, memory;
} nvmlUtilization_t;

// The functions are inline, so that the runtime never stands in for a real NVML in the process.
static inline nvmlReturn_t sonde_cpu_nvml_text(const char* value, char* text, unsigned int size) {
  if (strlen(value) >= size) return NVML_ERROR_INSUFFICIENT_SIZE;
  memcpy(text, value, strlen(value) + 1);
  return NVML_SUCCESS;
}

static inline nvmlReturn_t nvmlInit(void) {
  return NVML_SUCCESS;
}
static inline nvmlReturn_t nvmlShutdown(void) {
  return NVML_SUCCESS;
}
static inline const char* nvmlErrorString(nvmlReturn_t result) {
  switch (result) {
    case NVML_SUCCESS:
      return "Success";
    case NVML_ERROR_INVALID_ARGUMENT:
      return "Invalid Argument";
    case NVML_ERROR_NOT_SUPPORTED:
      return "Not Supported";
    case NVML_ERROR_INSUFFICIENT_SIZE:
      return "Insufficient Size";
    default:
      return "Unknown Error";
  }
}
static inline nvmlReturn_t nvmlSystemGetDriverVersion(char* text, unsigned int size) {
  return sonde_cpu_nvml_text("0.0", text, size);
}

static inline nvmlReturn_t nvmlDeviceGetCount(unsigned int* count) {
  *count = 1;
  return NVML_SUCCESS;
}
static inline nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned int index, nvmlDevice_t* device) {
  static struct nvmlDevice_st only;
  if (index != 0) return NVML_ERROR_INVALID_ARGUMENT;
  *device = &only;
  return NVML_SUCCESS;
}
// There is one device, so any name means it.
static inline nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* name, nvmlDevice_t* device) {
  return name ? nvmlDeviceGetHandleByIndex(0, device) : NVML_ERROR_INVALID_ARGUMENT;
}
static inline nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char* name, nvmlDevice_t* device) {
  return nvmlDeviceGetHandleByUUID(name, device);
}

static inline nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* text, unsigned int size) {
  struct cudaDeviceProp all;
  if (!device || cudaGetDeviceProperties(&all, 0) != cudaSuccess)
    return NVML_ERROR_INVALID_ARGUMENT;
  return sonde_cpu_nvml_text(all.name, text, size);
}
static inline nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  size_t unused = 0, total = 0;
  if (!device || cudaMemGetInfo(&unused, &total) != cudaSuccess) return NVML_ERROR_INVALID_ARGUMENT;
  memory->total = total;
  memory->free = unused;
  memory->used = total - unused;
  return NVML_SUCCESS;
}
static inline nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type,
                                                  unsigned int* megahertz) {
  struct cudaDeviceProp all;
  if (!device || cudaGetDeviceProperties(&all, 0) != cudaSuccess)
    return NVML_ERROR_INVALID_ARGUMENT;
  *megahertz = (type == NVML_CLOCK_MEM ? all.memoryClockRate : all.clockRate) / 1000;
  return NVML_SUCCESS;
}
static inline nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type,
                                                     unsigned int* megahertz) {
  return nvmlDeviceGetClockInfo(device, type, megahertz);
}
// Every core is as near to the device as any other.
static inline nvmlReturn_t nvmlDeviceSetCpuAffinity(nvmlDevice_t device) {
  return device ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

static inline nvmlReturn_t sonde_cpu_nvml_sensor(nvmlDevice_t device, const void* value) {
  return device && value ? NVML_ERROR_NOT_SUPPORTED : NVML_ERROR_INVALID_ARGUMENT;
}
static inline nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned int* milliwatts) {
  return sonde_cpu_nvml_sensor(device, milliwatts);
}
static inline nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device,
                                                    nvmlTemperatureSensors_t sensor,
                                                    unsigned int* degrees) {
  (void)sensor;
  return sonde_cpu_nvml_sensor(device, degrees);
}
static inline nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device,
                                                         nvmlUtilization_t* rates) {
  return sonde_cpu_nvml_sensor(device, rates);
}

#define nvmlInit_v2 nvmlInit
#define nvmlDeviceGetCount_v2 nvmlDeviceGetCount
#define nvmlDeviceGetHandleByIndex_v2 nvmlDeviceGetHandleByIndex
#define nvmlDeviceGetHandleByPciBusId_v2 nvmlDeviceGetHandleByPciBusId
