#pragma once

#include <memory>
#include <set>
#include <string>
#include <utility>

#include "backend/core/snapshot_backend.h"
#include "backend/gdb/gdb_backend.h"

namespace sonde {

// A core file. gdb is started only when a native value is wanted.
class CoreBackend final : public SnapshotBackend {
 public:
  // `is_glue` picks the libraries whose separate debug files are not worth reading.
  CoreBackend(RegistersByThread threads, std::string path, bool (*is_glue)(const Module&))
      : SnapshotBackend(std::move(threads)), path_(std::move(path)), is_glue_(is_glue) {}

  std::unique_ptr<NativeFrame> frame(FramePlace place, Memory& memory,
                                     const Modules& modules) override;

 private:
  gdb::Client& client();
  void add_symbols(const ModulePtr& module);

  std::string path_;
  bool (*is_glue_)(const Module&);
  std::unique_ptr<gdb::GdbBackend> gdb_;
  std::set<ModulePtr> added_;
};

}  // namespace sonde
