// The session's structures as bytes, through cereal.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>
#include <string>

#include "base/error.h"
#include "hangs/hang_watch.h"
#include "session/session.h"

// The names are bound by position, so a row that lacks one of the type's fields does not compile.
// After adding a field to a structure, add its name to the row.
#define SONDE_SERIALIZE(Type, ...)              \
  template <class Archive>                      \
  void serialize(Archive& archive, Type& all) { \
    auto& [__VA_ARGS__] = all;                  \
    archive(__VA_ARGS__);                       \
  }

namespace sonde {

SONDE_SERIALIZE(RankSet::Run, first, last)
SONDE_SERIALIZE(RankSet, runs)
SONDE_SERIALIZE(Suppression, kind, pattern)
SONDE_SERIALIZE(CheckSettings, kinds, kernels, launches, blocks, suppressions)
SONDE_SERIALIZE(SourceLine, file, line)
SONDE_SERIALIZE(CheckReport, kind, place, other, test, can_continue)
SONDE_SERIALIZE(Program, path, arguments, environment, folder, streams, own_session, stop_on_entry,
                hold_interrupts, strict_conditions, follow_children, just_my_code, fixed_addresses,
                device, check, check_settings, track_writes, history_mebibytes)
SONDE_SERIALIZE(Launch, id, kernel, device, grid, block, stream, warp_size, file, line)
SONDE_SERIALIZE(KernelThread, launch, block, thread)
SONDE_SERIALIZE(Frame, kind, function, file, line, library, pc, inlined, glue, caveat)
SONDE_SERIALIZE(KernelThreadRange, block, first, last, count, state, file, line)
SONDE_SERIALIZE(RunningKernel, launch, threads)
SONDE_SERIALIZE(ThreadRef, process, thread, kernel)
SONDE_SERIALIZE(FrameRef, thread, index)
SONDE_SERIALIZE(ReverseRequest, frame, kind, expression)
SONDE_SERIALIZE(WriteOrigin, writer, description, frames, kernel, can_go_back)
SONDE_SERIALIZE(ThreadInfo, id, name, python_name)
SONDE_SERIALIZE(Task, name, running, frames)
SONDE_SERIALIZE(ProcessInfo, id, parent, command, stopped, number, rank, is_rank, host, id_on_host)
SONDE_SERIALIZE(Library, path, start, has_debug_info)
SONDE_SERIALIZE(Elements, start, type, size, shape)
SONDE_SERIALIZE(Value, text, type, handle, child_count, indexed, expression, address, elements)
SONDE_SERIALIZE(Variable, name, value)
SONDE_SERIALIZE(Instruction, address, bytes, text, function, file, line)
SONDE_SERIALIZE(Location, kind, file, line, name, address, ranks, caught, thread)
SONDE_SERIALIZE(BreakpointRequest, location, condition, hit_condition, log_message, temporary,
                enabled, access)
SONDE_SERIALIZE(Site, kind, process, function, file, line, address)
SONDE_SERIALIZE(Breakpoint, id, request, sites, ever_bound, why_pending, hits)
SONDE_SERIALIZE(Stop, reason, frame, description, breakpoints, returned, report)
SONDE_SERIALIZE(Warning, stop, frames)
SONDE_SERIALIZE(Exit, process, code, signal)
SONDE_SERIALIZE(ProcessStacks, process, threads)
SONDE_SERIALIZE(Stall, process, cause, is_grave, stacks)

}  // namespace sonde

#undef SONDE_SERIALIZE

namespace sonde::join {

template <class... Values>
std::string encode(const Values&... values) {
  std::ostringstream bytes;
  if constexpr (sizeof...(values) > 0) cereal::BinaryOutputArchive{bytes}(values...);
  return std::move(bytes).str();
}

class Reader {
 public:
  explicit Reader(const std::string& bytes) : bytes_(bytes) {}

  template <class T>
  T read() {
    T value{};
    try {
      cereal::BinaryInputArchive{bytes_}(value);
    } catch (const std::exception&) {
      throw Error(ErrorCode::system, "a message was cut short");
    }
    return value;
  }

 private:
  std::istringstream bytes_;
};

}  // namespace sonde::join
