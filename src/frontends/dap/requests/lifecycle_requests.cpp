#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "frontends/dap/requests/handlers.h"

namespace sonde::dap {
namespace {

// With a command such as `ssh HOST sonde dap`, this is the only sign of being on another machine.
bool maps_to_other_folders(const LaunchEntry& entry) {
  return std::ranges::any_of(entry.path_mappings, [](const PathMapping& mapping) {
    std::error_code missing;
    return !std::filesystem::equivalent(mapping.editor, mapping.program, missing);
  });
}

Json launch_or_attach(const Call& call) {
  LaunchEntry entry = read_editor_entry(call.arguments.json(), call.header.command == "attach");
  const bool remote = call.remote || call.arguments.has("adapter") || maps_to_other_folders(entry);
  if (call.client.starts_sessions) {
    call.debug_session.children().enable(call.header.command, call.arguments.json());
  }
  call.lifecycle.prepare(std::move(entry), remote, call.header);
  return answered_later();
}

Json configuration_done(const Call& call) {
  if (call.lifecycle.state() != Lifecycle::State::configuring) {
    throw Error(ErrorCode::wrong_state, "the configuration is done already");
  }
  call.outbox.respond(call.header);
  call.lifecycle.start();
  return answered_later();
}

Json restart(const Call& call) {
  const Lifecycle::State state = call.lifecycle.state();
  if (state != Lifecycle::State::running && state != Lifecycle::State::ended) {
    throw Error(ErrorCode::wrong_state, "the program has not started yet");
  }
  std::optional<LaunchEntry> entry;
  // VS Code rereads the entry from launch.json. If that one is for another debugger, it lacks what
  // was filled in for Sonde at the first start, such as the interpreter.
  const LaunchEntry& first = call.lifecycle.entry();
  const Arguments reread = call.arguments.object("arguments");
  if (call.arguments.has("arguments") && first.attach_to == 0 &&
      reread.text("type", first.type.c_str()) == first.type) {
    entry = read_editor_entry(reread.json(), false);
  }
  call.lifecycle.restart(std::move(entry), call.header);
  return answered_later();
}

Json terminate(const Call& call) {
  call.lifecycle.terminate();
  return {};
}

std::optional<bool> terminate_debuggee_in(const Call& call) {
  if (!call.arguments.has("terminateDebuggee")) return std::nullopt;
  return call.arguments.flag("terminateDebuggee");
}

Json disconnect(const Call& call) {
  call.lifecycle.disconnect(terminate_debuggee_in(call));
  return {};
}

// The inbox has acted on it already.
Json cancel(const Call& /*call*/) {
  return {};
}

Json open_child(const Call& call) {
  const ProcessId process = call.arguments.object(parent_attribute).integer("process");
  const bool lives = call.debug_session.children().admit(call.child, process);
  call.outbox.respond(call.header);
  call.outbox.event(lives ? "initialized" : "terminated");
  return answered_later();
}

Json configure_child(const Call& call) {
  call.outbox.respond(call.header);
  call.debug_session.children().note_configured(*call.child);
  return answered_later();
}

// The buttons of a child's session act on the whole program, until its own process has ended.
Json restart_from_child(const Call& call) {
  call.outbox.respond(call.header);
  if (call.child->process != 0) call.lifecycle.restart(std::nullopt, std::nullopt);
  return answered_later();
}

Json terminate_from_child(const Call& call) {
  return call.child->process != 0 ? terminate(call) : Json();
}

Json disconnect_from_child(const Call& call) {
  if (call.child->process != 0) call.lifecycle.let_go(terminate_debuggee_in(call));
  return {};
}

}  // namespace

Handlers child_handlers() {
  return {
      {"launch", Needs::nothing, open_child},
      {"attach", Needs::nothing, open_child},
      {"configurationDone", Needs::nothing, configure_child},
      {"restart", Needs::nothing, restart_from_child},
      {"terminate", Needs::nothing, terminate_from_child},
      {"disconnect", Needs::nothing, disconnect_from_child},
  };
}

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
