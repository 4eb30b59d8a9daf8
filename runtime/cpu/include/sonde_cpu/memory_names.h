// Lets a framework tell the checks about its tensors.
#pragma once

#include <stddef.h>

#include "../driver_types.h"

namespace sonde_cpu {

// `other` may be used as anything, like the bytes of a workspace.
enum class ElementType : int { other, float16, bfloat16, float32, float64, int32, int64 };

struct TensorView {
  static constexpr int most_dimensions = 16;

  const void* data;
  size_t element_size;
  ElementType type;
  char type_name[24];
  int dimensions;
  long sizes[most_dimensions];
  long strides[most_dimensions];  // in elements
};

enum class TensorState : int {
  pinned,
  unwritten,
  written,
  recorded,  // by record_stream, so that its memory is not given out again too early
  // Pinned memory is closed to the host, in any language, until the host has waited for the copy.
  being_written,
  being_read,
  open,
};

struct TensorUse {
  const void* start;
  size_t size;
  bool writes;
};

}  // namespace sonde_cpu

extern "C" {

// `describe` writes, say, "float32, shape [1000]" for the allocation that begins at `start`, and
// returns the size of an element; or 0, if that is no tensor. `pass` is given each tensor whose
// data_ptr is taken in checked code, and calls `sonde_cpu_pass_view`.
void sonde_cpu_name_memory(size_t (*describe)(const void* start, char* text, size_t capacity),
                           void (*pass)(const void* tensor));
// The next launch of this thread may be given the view's address.
void sonde_cpu_pass_view(const sonde_cpu::TensorView* view);

// Where the framework keeps this thread's current stream.
cudaStream_t* sonde_cpu_current_stream();

// The memory is the host's and pageable, until it is pinned or placed on the device.
void* sonde_cpu_allocate_tensor(size_t size);
void sonde_cpu_place_tensor(const void* data, cudaStream_t stream);
void sonde_cpu_free_tensor(void* data);
void sonde_cpu_set_tensor_state(const void* data, sonde_cpu::TensorState state);

// One of the framework's own operators runs in `stream`.
void sonde_cpu_use_tensors(const char* what, cudaStream_t stream, const sonde_cpu::TensorUse* uses,
                           size_t count);
}
