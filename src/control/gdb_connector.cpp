#include "control/gdb_connector.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "control/program_image.h"
#include "device/gpu/live_gpu.h"
#include "device/gpu/vendor_attach.h"

namespace sonde {

void GdbConnector::reuse(std::unique_ptr<Backend> backend) {
  spare_.reset(static_cast<gdb::GdbBackend*>(backend.release()));
}

std::unique_ptr<gdb::GdbBackend> GdbConnector::prepared(std::unique_ptr<gdb::GdbBackend> backend) {
  backend->while_waiting = {session_.server.fd(), [this] { session_.serve_processes(); }};
  backend->on_exec = on_exec;
  backend->client().on_lost = [this, own = backend.get()] { has_lost_gdb_ |= own->is_attached(); };
  return backend;
}

void GdbConnector::attach(ProgramImage& image) {
  Inferior& inferior = image.inferior;
  try {
    if (spare_) spare_->check_alive();
  } catch (const Error&) {
    spare_.reset();  // it was killed while it waited
  }
  const bool is_cuda = session_.vendor == Vendor::cuda;
  const std::optional<std::string> folder =
      is_cuda ? other_temporary_folder(inferior.id) : std::nullopt;
  if (folder && !(spare_ && spare_->is_attached()))
    spare_ = std::make_unique<gdb::GdbBackend>(gdb_, true, *folder);
  if (!spare_) start_spare();
  std::unique_ptr<gdb::GdbBackend> backend = prepared(std::move(spare_));
  // With no agent to report crashes, gdb must.
  std::string refusal;
  std::vector<std::string> warnings;
  if (is_cuda) {
    refusal = attach_cuda_gdb(*backend, inferior.id, !inferior.agent);
  } else if (session_.vendor == Vendor::rocm) {
    warnings = attach_rocgdb(*backend, inferior.id, !inferior.agent);
  } else {
    backend->attach(inferior.id, !inferior.agent);
  }
  if (refusal.empty()) {
    gdb::GdbBackend& attached = *backend;
    inferior.backend = std::move(backend);
    if (session_.vendor != Vendor::none) add_gpu(image, attached, warnings);
    return;
  }
  const std::string cause =
      fmt::format("cuda-gdb can't take the GPU of process {} ({})", inferior.id, refusal);
  const std::optional<std::string> plain = find_program("gdb");
  if (!plain) throw Error(ErrorCode::tracer_lost, cause, "Install gdb to debug the host alone.");
  session_.notifier.notice(
      cause +
      ", so only its host is debugged. Check that cuda-gdb matches the driver, and that "
      "no display, MPS server or other debugger holds the GPU.");
  backend = prepared(std::make_unique<gdb::GdbBackend>(*plain));
  backend->attach(inferior.id, !inferior.agent);
  inferior.backend = std::move(backend);
}

void GdbConnector::add_gpu(ProgramImage& image, gdb::GdbBackend& backend,
                           const std::vector<std::string>& warnings) {
  if (auto vendor_gdb = VendorGdb::create(session_.vendor, backend.client())) {
    auto gpu = std::make_unique<LiveGpu>(session_.vendor, std::move(vendor_gdb),
                                         LiveGpu::Parts{image.inferior, backend, session_.table,
                                                        session_.policy, session_.notifier});
    for (const std::string& line : warnings) gpu->take_line(line);
    image.devices.set_gpu(std::move(gpu));
    return;
  }
  session_.notifier.notice(fmt::format(
      "The gdb in use is not a {} that Sonde can drive, so Python and native code can be debugged "
      "and kernels can't. Check SONDE_GDB, or install a newer one.",
      gdb_name(std::exchange(session_.vendor, Vendor::none))));
}

}  // namespace sonde
