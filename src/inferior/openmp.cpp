// No runtime's private structures are read, so this serves libgomp and libomp, and cores too.
#include "inferior/openmp.h"

#include <algorithm>
#include <set>

#include "base/error.h"

namespace sonde {
namespace {

constexpr int deepest_nesting = 8;

// A call into the OpenMP runtime, which may be the start of a region.
struct RegionStart {
  ThreadId thread = 0;
  std::size_t caller = 0;  // in `Stack::machine`
  Address low = 0;         // that frame's variables
  Address high = 0;
  bool is_nested = false;  // it is inside another region
};

std::string_view owner_of(const MachineFrame& frame) {
  return frame.module ? UserCode::glue_of(*frame.module) : "";
}

bool is_openmp(const MachineFrame& frame) {
  return owner_of(frame) == "OpenMP";
}

// If the runtime started the thread: the outermost frame that is running a region's code.
std::optional<std::size_t> region_of_worker(const std::vector<MachineFrame>& frames) {
  bool is_worker = false;
  for (std::size_t i = frames.size(); i-- > 0;) {
    const std::string_view owner = owner_of(frames[i]);
    is_worker = is_worker || owner == "OpenMP";
    if (owner != "OpenMP" && owner != "libc" && owner != "Sonde" && owner != "the sanitizer")
      return is_worker ? std::optional(i) : std::nullopt;
  }
  return std::nullopt;
}

std::vector<RegionStart> region_starts_in(Inferior& inferior, ThreadId thread) {
  const std::vector<MachineFrame>& frames = inferior.stack({inferior.id, thread}).machine;
  std::vector<RegionStart> starts;
  bool is_inside = false;
  for (std::size_t i = frames.size(); i-- > 1;) {
    const std::string_view owner = owner_of(frames[i]);
    is_inside = is_inside || owner == "OpenMP";
    const bool is_programs =
        owner != "OpenMP" && owner != "libc" && owner != "Sonde" && owner != "the sanitizer";
    if (is_programs && is_openmp(frames[i - 1]))
      starts.push_back({thread, i, frames[i].registers.sp(), frames[i].cfa, is_inside});
  }
  return starts;
}

// A region's code is given pointers to the shared variables, which are in the frame that began it.
std::set<Address> pointers_given_to(const Memory& memory, const std::vector<MachineFrame>& frames,
                                    std::size_t region) {
  constexpr std::size_t most_words = 4096;
  std::set<Address> pointers;
  for (std::size_t i = region; i < frames.size() && (i == region || is_openmp(frames[i])); ++i) {
    const Registers& registers = frames[i].registers;
    for (std::size_t which = 0; which < arch::register_count; ++which) {
      if (registers.has(which)) pointers.insert(registers.values.at(which));
    }
    const Address low = registers.sp() - (i == 0 ? arch::red_zone : 0);
    std::vector<Address> words(
        std::min((std::max(frames[i].cfa, low) - low) / sizeof(Address), most_words));
    memory.read_some(frames[i].cfa - words.size() * sizeof(Address), words.data(),
                     words.size() * sizeof(Address));
    pointers.insert(words.begin(), words.end());
  }
  return pointers;
}

// Nothing unless the evidence points to one thread.
std::optional<RegionStart> start_of_region(Inferior& inferior, ThreadId worker,
                                           std::size_t region) {
  const std::set<Address> pointers =
      pointers_given_to(inferior.memory, inferior.stack({inferior.id, worker}).machine, region);
  std::vector<RegionStart> outermost;
  std::vector<RegionStart> shared;
  std::vector<RegionStart> nested;
  for (const ThreadId thread : inferior.threads()) {
    if (thread == worker) continue;
    std::vector<RegionStart> starts;
    try {
      starts = region_starts_in(inferior, thread);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::tracer_lost) throw;
    }
    for (const RegionStart& start : starts) {
      const auto pointer = pointers.lower_bound(start.low);
      const bool is_shared = pointer != pointers.end() && *pointer < start.high;
      if (is_shared) (start.is_nested ? nested : shared).push_back(start);
      if (!start.is_nested) outermost.push_back(start);
    }
    // The usual case, which needs no look at the other threads.
    if (thread == inferior.id && starts.size() == 1 && shared.size() == 1) break;
  }
  const std::vector<RegionStart>& best = !nested.empty()   ? nested
                                         : !shared.empty() ? shared
                                                           : outermost;
  return best.size() == 1 ? std::optional(best.front()) : std::nullopt;
}

// The first of the parent's frames that continues the thread's stack.
std::optional<FrameRef> parent_frame_of(Inferior& inferior, const ThreadRef& thread) {
  const Stack& own = inferior.stack(thread);
  const std::optional<std::size_t> region =
      own.kernel_machine_frames == 0 ? region_of_worker(own.machine) : std::nullopt;
  const std::optional<RegionStart> start =
      region ? start_of_region(inferior, thread.thread, *region) : std::nullopt;
  if (!start) return std::nullopt;
  const ThreadRef parent{inferior.id, start->thread};
  const std::vector<StackFrame>& frames = inferior.stack(parent).frames;
  const auto first = std::ranges::find(frames, start->caller, &StackFrame::machine);
  return FrameRef{parent, static_cast<std::size_t>(first - frames.begin())};
}

}  // namespace

Stack stack_with_parents(Inferior& inferior, const ThreadRef& thread) {
  Stack whole = inferior.stack(thread);
  ThreadRef child = thread;
  for (int depth = 0; depth < deepest_nesting; ++depth) {
    const std::optional<FrameRef> from = parent_frame_of(inferior, child);
    if (!from) break;
    const Stack& parent = inferior.stack(from->thread);
    for (std::size_t i = from->index; i < parent.frames.size(); ++i)
      whole.frames.emplace_back(parent.frames[i]).machine += whole.machine.size();
    whole.machine.insert(whole.machine.end(), parent.machine.begin(), parent.machine.end());
    child = from->thread;
  }
  return whole;
}

FrameRef in_own_thread(Inferior& inferior, const FrameRef& frame) {
  FrameRef found = frame;
  for (int depth = 0; depth < deepest_nesting; ++depth) {
    const std::size_t own = inferior.stack(found.thread).frames.size();
    const std::optional<FrameRef> from =
        found.index >= own ? parent_frame_of(inferior, found.thread) : std::nullopt;
    if (!from) break;
    found = {from->thread, from->index + found.index - own};
  }
  return found;
}

}  // namespace sonde
