#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "backend/gdb/gdb_backend.h"
#include "control/session_state.h"

namespace sonde {

// Gives each traced process a gdb of its own: the session's vendor's, if it has one.
class GdbConnector final : public Connector {
 public:
  explicit GdbConnector(SessionState& session) : session_(session) {}

  void use(std::string gdb) { gdb_ = std::move(gdb); }
  // Starts a gdb ahead of need. That takes longer than most programs take to reach a breakpoint.
  void start_spare() {
    spare_ = std::make_unique<gdb::GdbBackend>(gdb_, session_.vendor != Vendor::none);
  }
  void drop_spare() { spare_.reset(); }
  // Makes the next `attach` use a back end from this connector that already holds the process.
  void reuse(std::unique_ptr<Backend> backend);

  // Where the driver turns the vendor's gdb away, a plain one takes the host.
  void attach(ProgramImage& image) override;

  // Whether a gdb has died while it was attached.
  [[nodiscard]] bool has_lost_gdb() const { return has_lost_gdb_; }

  // As `GdbBackend::on_exec`, for every process.
  std::function<void()> on_exec;

 private:
  std::unique_ptr<gdb::GdbBackend> prepared(std::unique_ptr<gdb::GdbBackend> backend);
  void add_gpu(ProgramImage& image, gdb::GdbBackend& backend,
               const std::vector<std::string>& warnings);

  SessionState& session_;
  std::string gdb_;
  std::unique_ptr<gdb::GdbBackend> spare_;
  bool has_lost_gdb_ = false;
};

}  // namespace sonde
