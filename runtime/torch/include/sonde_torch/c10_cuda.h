// What extensions use of c10/cuda, for the CPU device: one device, whose streams are never behind.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/Stream.h>
#include <c10/core/StreamGuard.h>
#include <c10/util/Exception.h>
#include <c10/util/irange.h>
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <mutex>
#include <optional>

#define C10_CUDA_API
#define C10_COMPILE_TIME_MAX_GPUS 16

#define C10_CUDA_CHECK(call)                                                                    \
  do {                                                                                          \
    const cudaError_t sonde_status = (call);                                                    \
    if (sonde_status != cudaSuccess) (void)cudaGetLastError();                                  \
    TORCH_CHECK(sonde_status == cudaSuccess, "CUDA error: ", cudaGetErrorString(sonde_status)); \
  } while (0)
#define C10_CUDA_CHECK_WARN(call)                                     \
  do {                                                                \
    const cudaError_t sonde_status = (call);                          \
    if (sonde_status != cudaSuccess) {                                \
      (void)cudaGetLastError();                                       \
      TORCH_WARN("CUDA warning: ", cudaGetErrorString(sonde_status)); \
    }                                                                 \
  } while (0)
#define C10_CUDA_ERROR_HANDLED(call) call
#define C10_CUDA_IGNORE_ERROR(call) ((call) != cudaSuccess ? C10_CUDA_CLEAR_ERROR() : void())
#define C10_CUDA_CLEAR_ERROR() ((void)cudaGetLastError())
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())

// As in a PyTorch without TORCH_USE_CUDA_DSA, a kernel gets these arguments and uses `assert`.
#define TORCH_DSA_KERNEL_ARGS                                              \
  [[maybe_unused]] c10::cuda::DeviceAssertionsData *const assertions_data, \
      [[maybe_unused]] uint32_t assertion_caller_id
#define TORCH_DSA_KERNEL_ARGS_PASS assertions_data, assertion_caller_id
#define TORCH_DSA_KERNEL_LAUNCH(kernel, blocks, threads, shared, stream, ...) \
  do {                                                                        \
    kernel<<<blocks, threads, shared, stream>>>(__VA_ARGS__, nullptr, 0);     \
    C10_CUDA_KERNEL_LAUNCH_CHECK();                                           \
  } while (0)

namespace c10::cuda {

struct DeviceAssertionsData;

inline DeviceIndex device_count() noexcept {
  return 1;
}
inline DeviceIndex device_count_ensure_non_zero() {
  return 1;
}
inline DeviceIndex current_device() {
  return 0;
}
inline void set_device(DeviceIndex device) {
  C10_CUDA_CHECK(cudaSetDevice(device));
}
inline void device_synchronize() {
  C10_CUDA_CHECK(cudaDeviceSynchronize());
}
inline cudaError_t GetDevice(DeviceIndex* device) {
  *device = 0;
  return cudaSuccess;
}
inline cudaError_t SetDevice(DeviceIndex device) {
  return cudaSetDevice(device);
}
inline cudaError_t MaybeSetDevice(DeviceIndex device) {
  return cudaSetDevice(device);
}
inline DeviceIndex ExchangeDevice(DeviceIndex device) {
  set_device(device);
  return 0;
}
inline DeviceIndex MaybeExchangeDevice(DeviceIndex device) {
  return ExchangeDevice(device);
}
inline cudaError_t GetDeviceCount(int* count) {
  return cudaGetDeviceCount(count);
}
inline void stream_synchronize(cudaStream_t stream) {
  C10_CUDA_CHECK(cudaStreamSynchronize(stream));
}
inline void memcpy_and_sync(void* to, const void* from, int64_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  C10_CUDA_CHECK(cudaMemcpyAsync(to, from, size, kind, stream));
  stream_synchronize(stream);
}

// It keeps each thread's current stream.
inline const c10::impl::DeviceGuardImplInterface& back_end() {
  return *c10::impl::getDeviceGuardImpl(DeviceType::CUDA);
}

// A stream's id is its handle.
class CUDAStream {
 public:
  CUDAStream() = default;
  explicit CUDAStream(Stream stream) : id_(stream.id()) {}

  operator cudaStream_t() const { return stream(); }
  operator Stream() const { return unwrap(); }
  bool operator==(const CUDAStream& other) const noexcept { return id_ == other.id_; }
  bool operator!=(const CUDAStream& other) const noexcept { return id_ != other.id_; }

  cudaStream_t stream() const { return reinterpret_cast<cudaStream_t>(id_); }
  Stream unwrap() const { return Stream(Stream::UNSAFE, device(), id_); }
  StreamId id() const { return id_; }
  Device device() const { return {DeviceType::CUDA, 0}; }
  DeviceType device_type() const { return DeviceType::CUDA; }
  DeviceIndex device_index() const { return 0; }
  StreamData3 pack3() const { return unwrap().pack3(); }
  static CUDAStream unpack3(StreamId id, DeviceIndex index, DeviceType type) {
    return CUDAStream(Stream::unpack3(id, index, type));
  }
  int priority() const { return 0; }
  bool query() const { return synchronize(), true; }
  void synchronize() const { C10_CUDA_CHECK(cudaStreamSynchronize(stream())); }

 private:
  StreamId id_ = 0;
};

inline CUDAStream getCurrentCUDAStream(DeviceIndex = -1) {
  return CUDAStream(back_end().getStream({DeviceType::CUDA, 0}));
}
inline CUDAStream getDefaultCUDAStream(DeviceIndex = -1) {
  return {};
}
inline CUDAStream getStreamFromPool(int priority = 0, DeviceIndex = -1) {
  return CUDAStream(back_end().getNewStream({DeviceType::CUDA, 0}, priority));
}
inline CUDAStream getStreamFromExternal(cudaStream_t stream, DeviceIndex) {
  return CUDAStream(
      Stream(Stream::UNSAFE, {DeviceType::CUDA, 0}, reinterpret_cast<StreamId>(stream)));
}
inline void setCurrentCUDAStream(CUDAStream stream) {
  back_end().exchangeStream(stream);
}

// As PyTorch's, it refuses a device that is not CUDA's.
class CUDAGuard {
 public:
  explicit CUDAGuard(DeviceIndex index) { set_index(index); }
  explicit CUDAGuard(Device device) { set_device(device); }
  CUDAGuard(const CUDAGuard&) = delete;
  CUDAGuard& operator=(const CUDAGuard&) = delete;

  void set_device(Device device) {
    TORCH_CHECK(device.is_cuda(), "a CUDAGuard needs a CUDA device, not ", device);
    set_index(device.index());
  }
  void reset_device(Device device) { set_device(device); }
  void set_index(DeviceIndex index) {
    if (index >= 0) cuda::set_device(index);
  }
  Device original_device() const { return current_device(); }
  Device current_device() const { return {DeviceType::CUDA, 0}; }
};

class OptionalCUDAGuard {
 public:
  OptionalCUDAGuard() = default;
  explicit OptionalCUDAGuard(std::optional<Device> device) {
    if (device) set_device(*device);
  }
  explicit OptionalCUDAGuard(std::optional<DeviceIndex> index) {
    if (index) set_index(*index);
  }

  void set_device(Device device) { guard_.emplace(device); }
  void reset_device(Device device) { set_device(device); }
  void set_index(DeviceIndex index) { guard_.emplace(index); }
  void reset() { guard_.reset(); }
  std::optional<Device> original_device() const { return current_device(); }
  std::optional<Device> current_device() const {
    return guard_ ? std::optional(guard_->current_device()) : std::nullopt;
  }

 private:
  std::optional<CUDAGuard> guard_;
};

struct CUDAStreamGuard : StreamGuard {
  using StreamGuard::StreamGuard;
  CUDAStream original_stream() const { return CUDAStream(StreamGuard::original_stream()); }
  CUDAStream current_stream() const { return CUDAStream(StreamGuard::current_stream()); }
};

using OptionalCUDAStreamGuard = OptionalStreamGuard;

struct CUDAMultiStreamGuard : MultiStreamGuard {
  explicit CUDAMultiStreamGuard(ArrayRef<CUDAStream> streams)
      : MultiStreamGuard(std::vector<Stream>(streams.begin(), streams.end())) {}
};

class CUDAEvent {
 public:
  CUDAEvent(unsigned flags = cudaEventDisableTiming)
      : event_(DeviceType::CUDA, (flags & cudaEventDisableTiming) != 0
                                     ? EventFlag::PYTORCH_DEFAULT
                                     : EventFlag::BACKEND_DEFAULT) {}
  operator cudaEvent_t() const { return event(); }
  cudaEvent_t event() const { return static_cast<cudaEvent_t>(event_.eventId()); }
  bool isCreated() const { return event_.was_marked_for_recording(); }
  float elapsed_time(const CUDAEvent& end) const {
    return static_cast<float>(event_.elapsedTime(end.event_));
  }
  void recordOnce(const CUDAStream& stream) {
    if (!isCreated()) record(stream);
  }
  void record(const CUDAStream& stream = getCurrentCUDAStream()) { event_.record(stream); }
  void block(const CUDAStream& stream) { event_.block(stream); }
  bool query() const { return event_.query(); }
  void synchronize() const { event_.synchronize(); }

 private:
  Event event_;
};

namespace CUDACachingAllocator {

inline Allocator* get() {
  return GetAllocator(DeviceType::CUDA);
}
inline void* raw_alloc(size_t size) {
  void* data = nullptr;
  C10_CUDA_CHECK(cudaMalloc(&data, size));
  return data;
}
inline void* raw_alloc_with_stream(size_t size, cudaStream_t) {
  return raw_alloc(size);
}
inline void raw_delete(void* data) {
  C10_CUDA_CHECK(cudaFree(data));
}
inline void emptyCache() {}
inline void recordStream(const DataPtr& data, CUDAStream stream) {
  back_end().recordDataPtrOnStream(data, stream);
}

}  // namespace CUDACachingAllocator
}  // namespace c10::cuda

template <>
struct std::hash<c10::cuda::CUDAStream> : std::hash<c10::Stream> {};
