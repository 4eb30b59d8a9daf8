#include "frontends/dap/adapter.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "base/long_work.h"
#include "frontends/dap/relay.h"
#include "frontends/dap/requests/handlers.h"
#include "frontends/dap/wire/inbox.h"

namespace sonde::dap {
namespace {

constexpr std::chrono::seconds token_timeout(30);

Handlers all_handlers() {
  Handlers all;
  for (const auto topic : {lifecycle_handlers, breakpoint_handlers, running_handlers,
                           stack_handlers, variable_handlers, console_handlers, memory_handlers,
                           source_handlers, kernel_handlers, plot_handlers}) {
    for (Handler& handler : topic()) all.push_back(std::move(handler));
  }
  return all;
}

// Compares in constant time.
bool same_secret(const std::string& given, const std::string& secret) {
  unsigned difference = given.size() == secret.size() ? 0 : 1;
  for (std::size_t i = 0; i < std::min(given.size(), secret.size()); ++i) {
    difference |= static_cast<unsigned char>(given[i] ^ secret[i]);
  }
  return difference == 0;
}

Error out_of_order(const std::string& command, const char* why) {
  return {ErrorCode::wrong_state, fmt::format("`{}` can't be done now: {}", command, why)};
}

class Adapter {
 public:
  explicit Adapter(const Connection& connection)
      : connection_(connection),
        outbox_(connection.output),
        inbox_(loop_),
        debug_session_(loop_, inbox_, outbox_, client_),
        lifecycle_(loop_, inbox_, outbox_, client_, debug_session_) {}

  void run() {
    const auto leave = [this] { lifecycle_.disconnect(std::nullopt); };
    const std::array signals = {loop_.on_signal(SIGTERM, leave), loop_.on_signal(SIGINT, leave),
                                loop_.on_signal(SIGHUP, leave)};
    if (!connection_.token.empty()) token_deadline_ = loop_.after(token_timeout, leave);
    debug_session_.children().on_message = [this](const auto& child, const Message& message) {
      receive(message, child);
    };
    inbox_.add(connection_.input, outbox_,
               {[this](const Message& message) { receive(message, nullptr); }, leave});
    while (!lifecycle_.finished()) {
      try {
        loop_.run_until([this] { return lifecycle_.finished(); });
      } catch (const Error& error) {
        outbox_.say(error.what(), "stderr");
      }
    }
  }

 private:
  void receive(const Message& message, const ChildSessions::LinkPtr& child) {
    Outbox& outbox = child ? child->outbox : outbox_;
    const RequestHeader& header = message.header;
    if (message.kind == Message::Kind::malformed) return outbox.refuse(header, message.fault);
    if (message.kind == Message::Kind::response) {
      if (child) return;
      debug_session_.children().on_response(message);
      return lifecycle_.on_response(message);
    }
    if (relay_) return relay_->forward(header, message.content);
    try {
      const LongWork work(nullptr);  // the inbox shows the progress
      Json body = answer({header, Arguments(message.content), client_, outbox, lifecycle_,
                          debug_session_, connection_.remote, child});
      if (!body.is_discarded() && !inbox_.answered()) outbox.respond(header, std::move(body));
    } catch (const Error& error) {
      if (inbox_.answered()) return outbox.say(error.what(), "stderr");
      outbox.refuse(header, inbox_.interrupted() ? "cancelled" : error.what());
    } catch (const std::exception& bug) {
      outbox.refuse(header, fmt::format("Sonde failed: {}", bug.what()));
    }
  }

  Json answer(const Call& call) {
    const std::string& command = call.header.command;
    if (command == "initialize") return initialize(call.arguments);
    const Handler& handler = handler_for(command, call.child != nullptr);
    check_order(command, handler.needs);
    if (handler.needs != Needs::no_session) return handler.answer(call);
    check_token(call.arguments);
    if (!call.arguments.has(parent_attribute)) return handler.answer(call);
    const std::string socket = call.arguments.object(parent_attribute).text("socket");
    relay_.emplace(loop_, outbox_, socket, [this] { lifecycle_.disconnect(std::nullopt); })
        .forward(call.header, call.arguments.json());
    return answered_later();
  }

  const Handler& handler_for(const std::string& command, bool in_child) const {
    const auto special = std::ranges::find(child_handlers_, command, &Handler::command);
    if (in_child && special != child_handlers_.end()) return *special;
    const auto handler = std::ranges::find(handlers_, command, &Handler::command);
    if (handler != handlers_.end()) return *handler;
    throw Error(ErrorCode::unsupported, fmt::format("there is no request `{}`", command));
  }

  void check_order(const std::string& command, Needs needs) const {
    using enum Lifecycle::State;
    const Lifecycle::State state = lifecycle_.state();
    if (needs == Needs::nothing) return;
    if (!initialized_) throw out_of_order(command, "`initialize` comes first");
    if (needs == Needs::no_session) {
      if (state != idle) throw out_of_order(command, "this session has its program already");
    } else if (state == idle) {
      throw out_of_order(command, "`launch` or `attach` comes first");
    } else if (needs == Needs::program && state != running) {
      throw out_of_order(command,
                         state == ended ? "the program has ended" : "the program has not started");
    }
  }

  // Whatever touches a file or a process needs a session, and only these requests make one.
  void check_token(const Arguments& arguments) {
    if (connection_.token.empty()) return;
    if (!same_secret(arguments.text("token", ""), connection_.token)) {
      lifecycle_.disconnect(std::nullopt);
      throw Error(ErrorCode::usage, "the token is missing or wrong",
                  "Set \"token\" to the one that `sonde dap --listen` printed.");
    }
    token_deadline_.reset();
  }

  Json initialize(const Arguments& arguments) {
    if (initialized_) throw out_of_order("initialize", "it has been done");
    if (arguments.text("pathFormat", "path") != "path") {
      throw Error(ErrorCode::unsupported, "Sonde names files by their paths, not by URIs");
    }
    client_ = {.first_line = arguments.flag("linesStartAt1", true) ? 1 : 0,
               .first_column = arguments.flag("columnsStartAt1", true) ? 1 : 0,
               .runs_in_terminal = arguments.flag("supportsRunInTerminalRequest"),
               .starts_sessions = arguments.flag("supportsStartDebuggingRequest"),
               .pages_variables = arguments.flag("supportsVariablePaging"),
               .selects_any_source = arguments.text("clientID", "") == "neovim",
               .takes_invalidated = arguments.flag("supportsInvalidatedEvent"),
               .takes_memory_events = arguments.flag("supportsMemoryEvent")};
    if (arguments.flag("supportsProgressReporting")) inbox_.enable_progress();
    initialized_ = true;
    Json capabilities = {{"exceptionBreakpointFilters", exception_filters()}};
    for (const Handler& handler : handlers_) {
      for (const char* name : handler.capabilities) capabilities[name] = true;
    }
    return capabilities;
  }

  const Connection& connection_;
  const Handlers handlers_ = all_handlers();
  const Handlers child_handlers_ = child_handlers();
  EventLoop loop_;
  Client client_;
  bool initialized_ = false;
  EventLoop::Subscription token_deadline_;
  Outbox outbox_;
  Inbox inbox_;
  DebugSession debug_session_;
  Lifecycle lifecycle_;
  std::optional<Relay> relay_;
};

}  // namespace

void serve(const Connection& connection) {
  Adapter(connection).run();
}

}  // namespace sonde::dap
