// Decides whether a kernel thread parks at an armed pad. The hook has not saved the vector
// registers yet, so this file is built with -mgeneral-regs-only and calls nothing outside itself.
#include "engine/block.h"
#include "engine/context.h"
#include "engine/debugger.h"

namespace sonde_cpu {
namespace {

const abi::Site* find_site(std::uint64_t pad) {
  static __thread std::uint32_t last __attribute__((tls_model("initial-exec")));
  const abi::Debug& debug = sonde_cpu_debug;
  if (last < debug.site_count && debug.sites[last].pad == pad) return &debug.sites[last];
  for (last = 0; last < debug.site_count; ++last) {
    if (debug.sites[last].pad == pad) return &debug.sites[last];
  }
  return nullptr;
}

bool is_followed(const abi::Control& control, const abi::Worker& worker) {
  return control.launch == worker.launch.id && static_cast<int>(control.thread) == worker.current &&
         control.block.x == worker.block.x && control.block.y == worker.block.y &&
         control.block.z == worker.block.z;
}

}  // namespace

// Null if the thread is to go on.
extern "C" __attribute__((flatten)) const abi::Site* sonde_cpu_wanted_site(
    const Registers* registers) {
  const std::uint64_t pad = registers->return_address - abi::pad_call_size;
  if (const replay::Recording* recording = sonde_cpu_running->recording()) {
    if (sonde_cpu_recording.is_suspended != 0) return nullptr;
    if (replay::Travel* travel = recording->travel()) {
      static constexpr abi::Site unarmed{};
      if (const abi::Site* site = find_site(pad)) return site;
      return travel->passes(replay::Recording::at(pad + abi::pad.size()), true) ? nullptr
                                                                                : &unarmed;
    }
  }
  const abi::Control& control = sonde_cpu_debug.control;
  if (control.order == abi::Order::follow && !is_followed(control, sonde_cpu_running->view()))
    return nullptr;
  return find_site(pad);
}

}  // namespace sonde_cpu
