// Marks for a profiler. With none attached they do nothing, on hardware too.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NVTX_NO_PUSH_POP_TRACKING (-2)

typedef uint64_t nvtxRangeId_t;
typedef const char* nvtxDomainHandle_t;
typedef const char* nvtxStringHandle_t;

enum { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };
enum {
  NVTX_MESSAGE_UNKNOWN,
  NVTX_MESSAGE_TYPE_ASCII,
  NVTX_MESSAGE_TYPE_UNICODE,
  NVTX_MESSAGE_TYPE_REGISTERED
};

typedef struct nvtxEventAttributes_v2 {
  uint16_t version, size;
  uint32_t category;
  int32_t colorType;
  uint32_t color;
  int32_t payloadType, reserved0;
  union {
    uint64_t ullValue;
    int64_t llValue;
    double dValue;
  } payload;
  int32_t messageType;
  union {
    const char* ascii;
    const wchar_t* unicode;
    nvtxStringHandle_t registered;
  } message;
} nvtxEventAttributes_t;

#define NVTX_VERSION 3
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))

static inline void nvtxMarkA(const char* message) {
  (void)message;
}
static inline int nvtxRangePushA(const char* message) {
  return (void)message, NVTX_NO_PUSH_POP_TRACKING;
}
static inline int nvtxRangePop(void) {
  return NVTX_NO_PUSH_POP_TRACKING;
}
static inline nvtxRangeId_t nvtxRangeStartA(const char* message) {
  return (void)message, 0;
}
static inline void nvtxRangeEnd(nvtxRangeId_t range) {
  (void)range;
}

#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA
#define nvtxMarkEx(event) nvtxMarkA((event)->message.ascii)
#define nvtxRangePushEx(event) nvtxRangePushA((event)->message.ascii)
#define nvtxRangeStartEx(event) nvtxRangeStartA((event)->message.ascii)
#define nvtxNameCudaEventA(event, name) ((void)(event), nvtxMarkA(name))
#define nvtxNameCudaStreamA(stream, name) ((void)(stream), nvtxMarkA(name))
#define nvtxNameOsThreadA(thread, name) ((void)(thread), nvtxMarkA(name))
#define nvtxNameCudaDeviceA(device, name) ((void)(device), nvtxMarkA(name))
#define nvtxNameCategoryA(category, name) ((void)(category), nvtxMarkA(name))
#define nvtxNameOsThread nvtxNameOsThreadA
#define nvtxDomainCreateA(name) ((nvtxDomainHandle_t)(name))
#define nvtxDomainDestroy(domain) ((void)(domain))
#define nvtxDomainRegisterStringA(domain, text) ((void)(domain), (nvtxStringHandle_t)(text))
#define nvtxDomainMarkEx(domain, event) ((void)(domain), nvtxMarkEx(event))
#define nvtxDomainRangePushEx(domain, event) ((void)(domain), nvtxRangePushEx(event))
#define nvtxDomainRangePop(domain) ((void)(domain), nvtxRangePop())
#define nvtxDomainRangeStartEx(domain, event) ((void)(domain), nvtxRangeStartEx(event))
#define nvtxDomainRangeEnd(domain, range) ((void)(domain), nvtxRangeEnd(range))
