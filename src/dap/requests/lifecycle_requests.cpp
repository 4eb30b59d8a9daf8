#include "base/error.h"
#include "dap/requests/handlers.h"

namespace sonde::dap {
namespace {

Json launch_or_attach(const Call& call) {
  LaunchEntry entry = read_editor_entry(call.arguments.json(), call.ticket.command == "attach");
  // A command such as `ssh HOST sonde dap` gives no other sign of being far away.
  const bool remote = call.remote || call.arguments.has("adapter") || !entry.path_mappings.empty();
  call.lifecycle.prepare(std::move(entry), remote, call.ticket);
  return answered_later();
}

Json configuration_done(const Call& call) {
  if (call.lifecycle.state() != Lifecycle::State::configuring) {
    throw Error(ErrorCode::wrong_state, "the configuration is done already");
  }
  call.outbox.respond(call.ticket);
  call.lifecycle.start();
  return answered_later();
}

Json restart(const Call& call) {
  const Lifecycle::State state = call.lifecycle.state();
  if (state != Lifecycle::State::running && state != Lifecycle::State::ended) {
    throw Error(ErrorCode::wrong_state, "the program has not started yet");
  }
  std::optional<LaunchEntry> entry;
  if (call.arguments.has("arguments") && call.lifecycle.entry().attach_to == 0) {
    entry = read_editor_entry(call.arguments.object("arguments").json(), false);
  }
  call.lifecycle.restart(std::move(entry), call.ticket);
  return answered_later();
}

Json terminate(const Call& call) {
  call.lifecycle.terminate();
  return {};
}

Json disconnect(const Call& call) {
  std::optional<bool> end_program;
  if (call.arguments.has("terminateDebuggee")) {
    end_program = call.arguments.flag("terminateDebuggee");
  }
  call.lifecycle.disconnect(end_program);
  return {};
}

// The inbox has acted on it already.
Json cancel(const Call& /*call*/) {
  return {};
}

}  // namespace

Handlers lifecycle_handlers() {
  return {
      {"launch", Needs::no_session, launch_or_attach},
      {"attach", Needs::no_session, launch_or_attach},
      {"configurationDone",
       Needs::session,
       configuration_done,
       {"supportsConfigurationDoneRequest"}},
      {"restart", Needs::session, restart, {"supportsRestartRequest"}},
      {"terminate", Needs::session, terminate, {"supportsTerminateRequest"}},
      {"disconnect", Needs::nothing, disconnect, {"supportTerminateDebuggee"}},
      {"cancel", Needs::nothing, cancel, {"supportsCancelRequest"}},
  };
}

}  // namespace sonde::dap
