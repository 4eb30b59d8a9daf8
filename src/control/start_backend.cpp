#include "control/start_backend.h"

#include <fmt/core.h>

#include <csignal>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "device/cuda/cuda_gdb.h"

namespace sonde {
namespace {

// Killed, it would leave its own breakpoints in the program.
void dismiss(gdb::Client& client) {
  constexpr int most_ticks = 1000;
  kill(client.process(), SIGTERM);
  try {
    for (int tick = 0; tick < most_ticks; ++tick) client.pump(true);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::tracer_lost) throw;
  }
}

// A cuda-gdb that the driver has turned away says so, and then never reports the attach. Returns
// what it said first.
std::string attach_or_hear_why(gdb::Tracer& tracer, Inferior& inferior) {
  gdb::Client& client = tracer.client();
  std::string refusal;
  client.on_line = [&](std::string_view line) {
    if (refusal.empty() && line.starts_with('&') && CudaGdb::tells_of_failed_attach(line)) {
      refusal = trim(gdb::parse_mi("~" + std::string(line.substr(1))).fields.text);
    }
  };
  client.meanwhile.on_tick = [&] {
    if (!refusal.empty()) throw Error(ErrorCode::attach_denied, refusal);
  };
  try {
    tracer.attach(inferior.id, !inferior.agent);
    refusal.clear();
  } catch (const Error& error) {
    if (refusal.empty() || error.code() != ErrorCode::attach_denied) throw;
  }
  client.on_line = nullptr;
  client.meanwhile.on_tick = nullptr;
  return refusal;
}

}  // namespace

std::unique_ptr<GpuControl> attach_with_gpu(SessionState& context, Inferior& inferior) {
  std::unique_ptr<gdb::Tracer> tracer = context.make_tracer();
  tracer->client().meanwhile = {context.server.fd(), context.collect_calls};
  const std::string refusal = attach_or_hear_why(*tracer, inferior);
  if (refusal.empty()) {
    inferior.tracer = std::move(tracer);
    return GpuControl::create(context, inferior);
  }
  dismiss(tracer->client());
  const std::string cause =
      fmt::format("cuda-gdb can't take the GPU of process {} ({})", inferior.id, refusal);
  const std::optional<std::string> plain = find_program("gdb");
  if (!plain) throw Error(ErrorCode::tracer_lost, cause, "Install gdb to debug the host alone.");
  context.notice(cause +
                 ", so only its host is debugged. Check that cuda-gdb matches the driver, and that "
                 "no display, MPS server or other debugger holds the GPU.");
  tracer = std::make_unique<gdb::Tracer>(*plain);
  tracer->client().meanwhile = {context.server.fd(), context.collect_calls};
  tracer->attach(inferior.id, !inferior.agent);
  inferior.tracer = std::move(tracer);
  return nullptr;
}

}  // namespace sonde
