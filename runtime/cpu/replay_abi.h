// What the CPU device's runtime and the debugger share in order to go back in a launch.
//
// Recording. A recorded launch runs one kernel thread at a time. A *slice* is one thread's run from
// when it gets the CPU until it gives it up. The runtime logs the bytes that each write replaces,
// each place where the debugger changed the order of slices, and the results of malloc and clock64.
// A *checkpoint* is a moment between two blocks.
//
// Travelling. To reach an earlier moment, the runtime undoes the writes back to a checkpoint and
// repeats the slices from there, with every line and access hooked. The debugger never sees a
// replay under way: it sets a request, lets the process run, and gets one event back.
#pragma once

#include <array>
#include <compare>
#include <cstdint>

#include "debug_abi.h"

namespace sonde_cpu::abi {

inline constexpr std::uint32_t recording_version = 1;
inline constexpr const char* recording_symbol = "sonde_cpu_recording";

// A moment of a launch. Code built with -G counts a tick before each call, return and backward
// jump, so between two ticks a thread's pc only rises.
struct Position {
  std::uint64_t slice;  // counts from 1
  std::uint64_t ticks;  // the thread's own, or `after_slice`
  std::uint64_t pc;     // after a slice: the decisions made so far, shifted by `decision_shift`

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the generated comparisons with 0 for pointers
  friend auto operator<=>(const Position&, const Position&) = default;
};

inline constexpr std::uint64_t after_slice = UINT64_MAX;
// The low bits order the threads that are found at one moment between slices.
inline constexpr int decision_shift = 11;

// Wider writes are logged in parts. Writes to a thread's own stack are left out.
struct Write {
  std::uint64_t address;
  std::uint64_t old_bytes;
  std::uint64_t site;   // a return address in the user's innermost line
  std::uint32_t block;  // linear indexes
  std::uint16_t thread;
  std::uint16_t size;
  std::uint64_t final_bytes;  // what the launch left there, once it has ended
};

// A change that the user made at a stop. A replay makes it again.
struct Poke {
  Position position;
  std::uint64_t write_count;
  std::uint64_t address;
  std::uint64_t size;
  std::array<char, 32> old_bytes, new_bytes;
};

struct ThreadIndex {
  std::uint32_t block, thread;  // linear

  friend bool operator==(const ThreadIndex&, const ThreadIndex&) = default;
};

inline constexpr ThreadIndex any_thread = {UINT32_MAX, UINT32_MAX};

struct Watch {
  enum class Kind : std::uint32_t { change, read, write, access };

  std::uint64_t address;
  std::uint32_t size;
  Kind kind;
  ThreadIndex thread;  // or `any_thread`
};

inline constexpr std::size_t max_watches = 8;
inline constexpr std::size_t max_pokes = 1024;

enum class Errand : std::uint32_t {
  none,    // only leave the launch, and answer `found`
  back,    // list what happened before `position`, the latest last
  ahead,   // list what happened after it, the earliest first
  arrive,  // go to `position`, and answer `arrived`
};

// Acted on when `Control::order` is `travel`.
struct TravelRequest {
  Errand errand;
  Position position;
  ThreadIndex thread;
  std::uint32_t lists_lines;    // of `thread`, whose breakpoints alone are then listed
  std::uint32_t lists_returns;  // as lines too
  std::uint64_t lowest_frame;   // lines of deeper frames are left out
  std::uint32_t lists_sites;
  std::uint32_t lists_every_lane;  // else a warp's visit counts once, and again for `thread`
  std::uint64_t watch_count;
  std::array<Watch, max_watches> watches;
};

struct Finding {
  enum class Kind : std::uint32_t { line, function_entry, site, watch };

  Kind kind;
  std::uint32_t watch;  // its index
  Position position;    // for a watch: just before the access
  Position after;       // and just after it
  std::uint64_t pc;     // of a line or a site: its pad
  std::uint64_t frame;  // the frame pointer
  ThreadIndex thread;   // of a site: the first of the warp
  std::uint64_t lanes;  // of a site
};

// What wrote memory, for --track-writes.
struct Source {
  enum class Kind : std::uint32_t { kernel, copy, fill, operation, allocation };

  Kind kind;
  Launch launch;              // of a kernel, with no id
  std::uint64_t native_site;  // a return address in the user's line, or 0
  SourceLine python;
  std::uint64_t python_function;  // a C string, or 0
};

struct Writer {
  std::uint64_t source;  // a Source, or 0 for none
  std::uint64_t site;
  std::uint32_t launch;  // the low half of its id
  ThreadIndex thread;
};

inline constexpr int tracked_page_shift = 12;

struct TrackedPage {
  std::uint64_t address;
  std::uint64_t shift;    // each Writer stands for 2^shift bytes
  std::uint64_t writers;  // Writer[]
  std::uint64_t bytes;    // the page as its writers left it
};

enum class RecordingState : std::uint32_t { none, running, ended, reentered };

inline constexpr std::uint64_t no_checkpoint = UINT64_MAX;

struct Recording {
  std::uint32_t version;
  RecordingState state;
  std::uint32_t is_suspended;  // set by the debugger while it calls functions
  std::uint32_t uses_helpers;  // a block ran on another host thread than the launcher
  Launch launch;

  std::uint64_t capacity;     // of `writes`; 0 if launches are not recorded
  std::uint64_t writes;       // Write[capacity], a ring
  std::uint64_t write_count;  // up to the present moment
  std::uint64_t first_write;  // the oldest that the ring still has
  std::uint64_t checkpoint;   // `write_count` at the latest one; `no_checkpoint` if there is none
  std::uint64_t slice;
  ThreadIndex thread;  // of that slice
  std::uint64_t decision_count;
  std::uint64_t tick_counter;  // its address during a slice; else 0

  // The answer. `now` is also valid during a report.
  std::uint32_t now_is_valid;
  std::uint32_t has_arrived;   // the process is stopped in the event `arrived`
  std::uint32_t has_start;     // the first checkpoint is the launch's beginning
  std::uint32_t has_diverged;  // the replay differed, and the recording now ends at `now`
  std::uint32_t is_complete;   // there is nothing more to find in that direction
  Position now;
  Position end;
  Position last_stop;  // after a complete search ahead: where the launch can go on from
  std::uint64_t findings;
  std::uint64_t finding_count;
  TravelRequest request;
  Watch other_access;  // during the report of a race within the launch; else its size is 0

  // For a launch that has ended. The first two are code for its host thread, which keeps every
  // register: one replays the launch, sets `is_repeatable` and ends in the trap; the other is
  // entered as by a call from below the red zone, and answers `found`.
  std::uint64_t rehearse_entry, rehearse_trap;
  std::uint64_t reenter_entry;
  std::uint32_t is_repeatable;

  std::uint32_t is_changed;  // set by the debugger: what was recorded after this moment is void
  std::uint32_t is_lost;     // likewise: so is what was recorded before it
  std::uint64_t pokes_made;  // up to the present moment
  std::uint64_t poke_count;

  std::uint32_t tracks_writes;
  std::uint64_t tracked_pages;  // TrackedPage[]
  std::uint64_t tracked_page_count;
  std::uint64_t
      source;  // the Source of this launch; it has a Python line only if writes are tracked
};

// An array of `max_pokes`.
inline constexpr const char* pokes_symbol = "sonde_cpu_pokes";

}  // namespace sonde_cpu::abi
