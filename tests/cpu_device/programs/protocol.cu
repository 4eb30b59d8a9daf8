// Plays the debugger's part of debug_abi.h from inside the process, and logs each event.
#include <sys/mman.h>
#include <unistd.h>

#include <functional>
#include <string>

#include "debug_abi.h"
#include "expect.h"

namespace contract = sonde_cpu::abi;
using contract::Order;

extern "C" contract::Debug sonde_cpu_debug;
extern "C" char sonde_cpu_site_stub[] __attribute__((visibility("hidden")));

// A label's address is that of the next line's pad.
unsigned char* before_barrier;
unsigned char* after_barrier;

__global__ void reverse(float* values) {
  __shared__ float tile[64];
  before_barrier = static_cast<unsigned char*>(&&before);
  after_barrier = static_cast<unsigned char*>(&&after);
  if (values == nullptr) return;
before:
  tile[threadIdx.x] = values[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
after:
  values[blockIdx.x * 64 + threadIdx.x] = tile[63 - threadIdx.x];
}

std::string events;
std::function<void(const contract::Event&)> react;

void arm(unsigned char* pad) {
  EXPECT(std::memcmp(pad, contract::pad.data(), contract::pad.size()) == 0);
  const auto page = reinterpret_cast<uintptr_t>(pad) / 4096 * 4096;
  EXPECT(mprotect(reinterpret_cast<void*>(page), 8192, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
  const auto distance =
      static_cast<int>(reinterpret_cast<unsigned char*>(sonde_cpu_site_stub) - (pad + 5));
  pad[0] = 0xe8;
  std::memcpy(pad + 1, &distance, 4);
  sonde_cpu_debug.sites[sonde_cpu_debug.site_count++] = {reinterpret_cast<uintptr_t>(pad), 0};
}

void order(Order what, unsigned block = 0, unsigned thread = 0) {
  sonde_cpu_debug.control = {what, thread, sonde_cpu_debug.launch_count, {block, 0, 0}};
}

int count_in(const contract::Worker& worker, contract::ThreadState state) {
  int count = 0;
  for (int i = 0; i < 64; ++i)
    count += reinterpret_cast<contract::KernelThread*>(worker.threads)[i].state == state;
  return count;
}

extern "C" int sonde_agent_device_event(const contract::Event* event) {
  const auto* worker = reinterpret_cast<contract::Worker*>(event->worker);
  char text[100] = "gathered nothing; ";
  if (worker != nullptr && event->kind == contract::EventKind::gathered) {
    std::snprintf(text, sizeof text, "gathered b%u with %d parked; ", worker->block.x,
                  count_in(*worker, contract::ThreadState::at_site));
  } else if (worker != nullptr) {
    const bool is_before = event->site == reinterpret_cast<uintptr_t>(before_barrier);
    std::snprintf(text, sizeof text, "%s b%u t%u %lx; ", is_before ? "before" : "after",
                  worker->block.x, event->thread, event->lanes);
    EXPECT(worker->current == -1 && worker->host_thread == static_cast<unsigned>(gettid()));
  }
  events += text;
  if (react) react(*event);
  return 1;
}

void expect_events(const std::string& expected) {
  float* values = managed<float>(192);
  for (int i = 0; i < 192; ++i) values[i] = static_cast<float>(i);
  reverse<<<3, 64>>>(values);
  for (int i = 0; i < 192; ++i) EXPECT(values[i] == static_cast<float>(i / 64 * 64 + 63 - i % 64));
  if (events != expected) std::printf("%s\n", events.c_str());
  EXPECT(events == expected);
}

std::string both_warps(int block) {
  const std::string prefix = "before b" + std::to_string(block);
  return prefix + " t0 ffffffff; " + prefix + " t32 ffffffff; ";
}

void one_event_for_each_warp() {
  expect_events(both_warps(0) + both_warps(1) + both_warps(2));
  const contract::Launch& launch = sonde_cpu_debug.recent_launches[sonde_cpu_debug.launch_count];
  EXPECT(std::strcmp(reinterpret_cast<char*>(launch.name), "reverse") == 0 && launch.grid.x == 3);
}

void follow_across_a_barrier() {
  react = [turn = 0](const contract::Event&) mutable {
    if (++turn == 1) {
      arm(after_barrier);
      order(Order::follow, 0, 37);
    }
  };
  expect_events("before b0 t0 ffffffff; after b0 t32 20; ");
  EXPECT(sonde_cpu_debug.control.order == Order::none);
}

void gather_a_later_block() {
  react = [turn = 0](const contract::Event&) mutable {
    if (++turn == 1) order(Order::gather, 2);
  };
  expect_events("before b0 t0 ffffffff; gathered b2 with 64 parked; before b0 t32 ffffffff; " +
                both_warps(1) + both_warps(2));
}

void gather_a_finished_block() {
  react = [turn = 0](const contract::Event&) mutable {
    if (++turn == 4) order(Order::gather, 0);
  };
  expect_events(both_warps(0) + both_warps(1) + "gathered nothing; " + both_warps(2));
}

int main(int count, char** arguments) {
  reverse<<<1, 1>>>(nullptr);
  arm(before_barrier);
  return run_cases(count, arguments,
                   {CASE(one_event_for_each_warp), CASE(follow_across_a_barrier),
                    CASE(gather_a_later_block), CASE(gather_a_finished_block)});
}
