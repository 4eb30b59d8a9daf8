#include "backend/core/snapshot_backend.h"

#include <fmt/format.h>

#include "base/error.h"

namespace sonde {

std::vector<ThreadId> SnapshotBackend::threads() {
  std::vector<ThreadId> ids;
  ids.reserve(threads_.size());
  for (const auto& [id, registers] : threads_) ids.push_back(id);
  return ids;
}

const ThreadRegisters& SnapshotBackend::registers(ThreadId thread) {
  const auto found = threads_.find(thread);
  if (found != threads_.end()) return found->second;
  throw Error(ErrorCode::usage, fmt::format("there is no thread {}", thread));
}

std::unique_ptr<NativeFrame> SnapshotBackend::frame(FramePlace /*place*/, Memory& /*memory*/,
                                                    const Modules& /*modules*/) {
  throw Error(ErrorCode::evaluation, "native variables can't be read where ptrace is denied",
              "`sonde doctor` says how to allow it.");
}

}  // namespace sonde
