#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "backend/backend.h"

namespace sonde {

// Threads' registers as they were at one moment, with no gdb: for a dump, and for a crash where
// ptrace is denied.
class SnapshotBackend : public Backend {
 public:
  explicit SnapshotBackend(RegistersByThread threads) : threads_(std::move(threads)) {}

  std::vector<ThreadId> threads() override;
  const ThreadRegisters& registers(ThreadId thread) override;
  std::unique_ptr<NativeFrame> frame(FramePlace place, Memory& memory,
                                     const Modules& modules) override;

 private:
  RegistersByThread threads_;
};

}  // namespace sonde
