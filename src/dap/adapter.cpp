#include "dap/adapter.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "dap/requests/handlers.h"
#include "dap/wire/inbox.h"

namespace sonde::dap {
namespace {

constexpr std::chrono::seconds token_patience(30);

Handlers all_handlers() {
  Handlers all;
  for (const auto topic :
       {lifecycle_handlers, breakpoint_handlers, running_handlers, stack_handlers,
        variable_handlers, console_handlers, memory_handlers, source_handlers, kernel_handlers}) {
    for (Handler& handler : topic()) all.push_back(std::move(handler));
  }
  return all;
}

// Takes as long wherever they differ.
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
        inbox_(connection.input, loop_, outbox_),
        debuggee_(loop_, inbox_, outbox_, client_),
        lifecycle_(loop_, inbox_, outbox_, client_, debuggee_) {}

  void run() {
    const auto leave = [this] { lifecycle_.disconnect(std::nullopt); };
    const std::array signals = {loop_.on_signal(SIGTERM, leave), loop_.on_signal(SIGINT, leave),
                                loop_.on_signal(SIGHUP, leave)};
    if (!connection_.token.empty()) token_deadline_ = loop_.after(token_patience, leave);
    inbox_.start({[this](const Message& message) { receive(message); }, leave});
    while (!lifecycle_.finished()) {
      try {
        loop_.run_until([this] { return lifecycle_.finished(); });
      } catch (const Error& error) {
        outbox_.say(error.what(), "stderr");
      }
    }
  }

 private:
  void receive(const Message& message) {
    if (message.kind == Message::Kind::malformed) {
      return outbox_.refuse(message.ticket, message.fault);
    }
    if (message.kind == Message::Kind::response) return lifecycle_.on_response(message);
    try {
      Json body = answer(message.ticket, Arguments(message.content));
      if (!body.is_discarded()) outbox_.respond(message.ticket, std::move(body));
    } catch (const Error& error) {
      outbox_.refuse(message.ticket, inbox_.interrupted() ? "cancelled" : error.what());
    } catch (const std::exception& bug) {
      outbox_.refuse(message.ticket, fmt::format("Sonde failed: {}", bug.what()));
    }
  }

  Json answer(const Ticket& ticket, const Arguments& arguments) {
    if (ticket.command == "initialize") return initialize(arguments);
    const auto handler = std::ranges::find(handlers_, ticket.command, &Handler::command);
    if (handler == handlers_.end()) {
      throw Error(ErrorCode::unsupported, fmt::format("there is no request `{}`", ticket.command));
    }
    check_order(ticket.command, handler->needs);
    if (handler->needs == Needs::no_session) check_token(arguments);
    return handler->answer(
        {ticket, arguments, client_, outbox_, lifecycle_, debuggee_, connection_.remote});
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
               .pages_variables = arguments.flag("supportsVariablePaging"),
               .takes_invalidated = arguments.flag("supportsInvalidatedEvent")};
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
  EventLoop loop_;
  Client client_;
  bool initialized_ = false;
  EventLoop::Subscription token_deadline_;
  Outbox outbox_;
  Inbox inbox_;
  Debuggee debuggee_;
  Lifecycle lifecycle_;
};

}  // namespace

void serve(const Connection& connection) {
  Adapter(connection).run();
}

}  // namespace sonde::dap
