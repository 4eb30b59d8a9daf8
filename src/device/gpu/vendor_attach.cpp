#include "device/gpu/vendor_attach.h"

#include <csignal>

#include "base/error.h"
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

}  // namespace

// A cuda-gdb that the driver has turned away says so, and then never reports the attach.
std::string attach_or_hear_why(gdb::GdbBackend& backend, ProcessId process, bool stop_on_crashes) {
  gdb::Client& client = backend.client();
  std::string refusal;
  client.on_line = [&](std::string_view line) {
    if (refusal.empty() && line.starts_with('&') && CudaGdb::tells_of_failed_attach(line)) {
      refusal = trim(gdb::parse_mi("~" + std::string(line.substr(1))).fields.text);
    }
  };
  backend.while_waiting.on_tick = [&] {
    if (!refusal.empty()) throw Error(ErrorCode::attach_denied, refusal);
  };
  try {
    backend.attach(process, stop_on_crashes);
    refusal.clear();
  } catch (const Error& error) {
    if (refusal.empty() || error.code() != ErrorCode::attach_denied) throw;
  }
  client.on_line = nullptr;
  backend.while_waiting.on_tick = nullptr;
  if (!refusal.empty()) dismiss(client);
  return refusal;
}

}  // namespace sonde
