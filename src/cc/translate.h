#pragma once

#include <set>
#include <string>
#include <string_view>

#include "cc/lockstep.h"
#include "cc/resources.h"

namespace sonde::cc {

struct Translation {
  std::string text;                 // plain C++, with the same files and lines
  std::set<std::string> variables;  // the __shared__, __device__ and __constant__ ones
  DeviceMemory memory;
  Lines lockstep_lines;  // the user's device code, if it is checkable and has shared memory
  // Kernels use volatile, as code does that counts on a warp's lanes moving together.
  bool needs_lockstep = false;
  // Kernels use warp operations with no mask, which find their lanes by call path.
  bool needs_call_paths = false;
};

struct TranslationPlan {
  bool keeps_kernel_frames = false;
  bool checks = false;
  bool relocatable = false;
  bool fuses = false;            // GCC may use fused multiply-adds in device functions
  bool probes_templates = true;  // see `rewrite_launches`
};

// Marks a block of a __host__ __device__ function that only the host runs.
inline constexpr std::string_view host_branch_marker = "__sonde_cpu_host_branch__";

// Translates preprocessed CUDA or HIP. Throws `SourceError`.
Translation translate(std::string_view preprocessed, TranslationPlan plan);

}  // namespace sonde::cc
