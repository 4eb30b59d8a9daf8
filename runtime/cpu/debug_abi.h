// What the CPU device's runtime and the debugger share. The debugger reads and writes these
// structures from outside the process, so they hold plain data and addresses only.
//
// Line sites. With debug information, `sonde cc` starts each line-table row with a pad: a 5-byte
// no-op and a 1-byte no-op. To arm a pad, the debugger lists it in `Debug::sites` and overwrites
// the 5-byte no-op with a call to the module's `site_stub_symbol`. A host thread returns from that
// call at once, onto the sixth byte, where an ordinary breakpoint may sit. A kernel thread parks,
// and later returns past the sixth byte.
//
// Gathering. A parked thread lets the rest of its block run, until each thread is parked, waiting
// or finished. The runtime then raises one event per warp and site, and releases them all. So the
// neighbours of a stopped thread stand on the same line, as on hardware.
#pragma once

#include <array>
#include <cstdint>

namespace sonde_cpu {

// check_kinds.h has their names.
enum class Check : std::uint32_t {
  none,
  bounds,
  alignment,
  lifetime,
  uninitialised,
  race,
  stream,
  barrier,
  mask,
  host_access,
  host_pointer,
  dtype,
  launch,
  leak,
  division,
};

}  // namespace sonde_cpu

namespace sonde_cpu::abi {

inline constexpr std::uint32_t version = 1;

// The `Debug` object, exported by the one runtime in a process.
inline constexpr const char* debug_symbol = "sonde_cpu_debug";
// In the symbol table of every module that has pads, so that a 32-bit call can reach it.
inline constexpr const char* site_stub_symbol = "sonde_cpu_site_stub";
// `int (const Event*)`, exported by the agent; absent when the program runs alone. It returns once
// the debugger has dealt with the event: nonzero if a debugger took it.
inline constexpr const char* event_symbol = "sonde_agent_device_event";

inline constexpr std::array<std::uint8_t, 6> pad = {0x0f, 0x1f, 0x44, 0x00, 0x00, 0x90};
inline constexpr std::uint64_t pad_call_size = 5;

struct Dim3 {
  std::uint32_t x, y, z;
};

// A suspended context. `rip` is a return address, and unwinding works from here.
struct Context {
  std::uint64_t rip, rsp, rbp, rbx, r12, r13, r14, r15;
};

enum class ThreadState : std::uint32_t { not_started, running, ready, waiting, at_site, finished };

struct KernelThread {
  Context context;  // valid when ready, waiting or at_site
  ThreadState state;
  std::uint32_t reserved;
  std::uint64_t site;              // at_site: the pad's address
  std::uint64_t vector_registers;  // if parked by a pad or `yield_entry`: an FXSAVE image; else 0
};

struct Launch {
  std::uint64_t id;    // counts from 1
  std::uint64_t name;  // a C string: the kernel as the launch spells it
  Dim3 grid, block;
  std::uint64_t shared_bytes;
  std::uint64_t stream;
  std::uint32_t launcher;  // the id of the host thread that waits for this launch
  std::uint32_t warp_size;
};

// A host thread that is running one block. Until one of them has to wait, a block that nobody
// debugs runs its threads back to back and leaves their states `not_started`: those before
// `current` have finished.
struct Worker {
  std::uint64_t next;  // the next Worker, or 0
  std::uint32_t host_thread;
  std::uint32_t active;  // 0 between blocks: nothing below is valid then
  Launch launch;
  Dim3 block;
  std::int32_t current;        // linear index of the kernel thread on the CPU; -1 in the scheduler
  Context scheduler;           // where the host thread's own stack goes on, while `current` >= 0
  std::uint64_t threads;       // KernelThread[block size], by linear index
  std::uint64_t thread_index;  // the Dim3 that `threadIdx` names on this host thread
};

// A condition is a program for a stack of 64-bit words, which hold integers or doubles. A thread
// for which it leaves 0 parks with its neighbours, but raises no event. If it can't be run, the
// debugger decides.
enum class Operation : std::uint64_t {
  end,
  // These push.
  constant,
  general_register,      // by its DWARF number
  vector_register,       // the low word of an xmm register
  coordinate,            // x, y and z of threadIdx, blockIdx, blockDim and gridDim, counted from 0
  thread_local_address,  // an offset in the pad's module's thread-local data
  // These replace the top. The operand of the first three is a size in bytes.
  load,
  extend_signed,
  extend_unsigned,
  widen_float,  // from a float's bits
  round_to_float,
  signed_to_real,
  unsigned_to_real,
  is_zero,
  // These skip `operand` steps and keep the top, or else drop it.
  skip_if_zero,
  skip_unless_zero,
  // These replace the top two.
  add,
  subtract,
  multiply,
  divide_signed,
  divide_unsigned,
  remainder_signed,
  remainder_unsigned,
  shift_left,
  shift_right_signed,
  shift_right_unsigned,
  bit_and,
  bit_or,
  bit_xor,
  equal,
  less_signed,
  less_unsigned,
  add_real,
  subtract_real,
  multiply_real,
  divide_real,
  equal_real,
  less_real,
  less_or_equal_real,
};

struct Step {
  Operation operation;
  std::uint64_t operand;
};

struct Site {
  std::uint64_t pad;
  std::uint64_t condition;  // 0, or 1 + the index in `Debug::steps` at which its condition starts
};

// Flags in `Site::condition`, for the end of a step. While any site is awaited, `Order::gather`
// runs each other lane of its thread's warp until that lane is at an awaited site, waits or
// finishes.
inline constexpr std::uint64_t site_is_awaited = std::uint64_t{1} << 63;
// The step stops here, so the lanes that come raise no event of their own.
inline constexpr std::uint64_t site_is_shown = std::uint64_t{1} << 62;

enum class EventKind : std::uint32_t {
  site,
  gathered,
  fault,
  warning,
  nan,
  failed_call,
  found,  // these two answer `Order::travel`
  arrived,
};

struct SourceLine {
  std::uint64_t file;  // a C string, or 0
  std::int64_t line;
};

enum class Answer : std::uint32_t {
  none,
  shown,
  suppressed,
  // By a caller or by the other line, which may differ the next time that this line is guilty.
  suppressed_for_launch,
};

// The details of a fault or a warning.
struct Report {
  Check check;
  std::uint32_t is_fatal;  // to the launch
  SourceLine place;
  SourceLine other;      // the line that it conflicts with
  std::uint64_t kernel;  // a C string, or 0
  std::uint64_t test;    // a C string, or 0: the pytest test that this report will fail
  Answer answer;         // written by the debugger
};

// `site` and `gathered` are raised by the scheduler, on the worker's own stack. `fault` is raised
// by the guilty kernel thread, or by the scheduler when the fault has no running thread; or, with
// `worker` 0, by host code that touches memory that it may not.
struct Event {
  EventKind kind;
  std::uint32_t thread;  // linear index: the warp's first thread for `site`, else the one to show
  std::uint64_t worker;
  std::uint64_t site;
  std::uint64_t lanes;        // site: the warp's lanes that stand there and passed its condition
  std::uint64_t description;  // a C string, except for `site` and `gathered`
  Report report;
};

enum class Order : std::uint32_t {
  none,
  // Run this thread before any other, and again as soon as it can go on. No thread parks at a site
  // but this one, whose event is raised at once. Holds until the debugger changes it, or the
  // launch ends.
  follow,
  // Start the block if it has not started, on a host thread of its own. Run its threads that have
  // not started until each is at a site, waiting or finished, and move no other. Then clear the
  // order and raise `gathered`, also when the block had already finished (with `worker` 0).
  gather,
  // Leave the launch, and serve the request in the recording (replay_abi.h).
  travel,
};

// Written by the debugger while the program is stopped. The scheduler looks at it after every
// event and whenever a thread gives up the CPU.
struct Control {
  Order order;
  std::uint32_t thread;  // linear index
  std::uint64_t launch;
  Dim3 block;
};

inline constexpr std::size_t max_sites = 4096;
inline constexpr std::size_t max_steps = 16384;
inline constexpr std::size_t recent_launch_count = 64;

struct Debug {
  std::uint32_t version;
  // Set by the debugger while it steps. With this or any site, a launch runs its blocks in order
  // on the launching thread, so that stops are repeatable.
  std::uint32_t stepping;
  std::uint64_t workers;  // the first Worker, or 0
  // Code that parks the running kernel thread as `ready` with every register kept. The debugger
  // enters it as a call would: it pushes the pc and jumps here.
  std::uint64_t yield_entry;
  Control control;
  std::uint64_t launch_count;
  std::array<Launch, recent_launch_count> recent_launches;  // a ring, indexed by id % its size
  std::uint64_t site_count;
  std::array<Site, max_sites> sites;
  std::array<Step, max_steps> steps;
  // Set by the debugger, for `catch nan` and `catch gpu-error`.
  std::uint32_t catches_nan;
  std::uint32_t catches_failed_calls;
};

}  // namespace sonde_cpu::abi
