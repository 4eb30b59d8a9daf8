#pragma once

#include <memory>
#include <optional>
#include <string>

#include "config/launch/entry.h"
#include "frontends/dap/client.h"
#include "frontends/dap/debug_session.h"
#include "frontends/dap/output.h"
#include "frontends/dap/terminal.h"

namespace sonde::dap {

// From `launch` or `attach` to `disconnect`.
class Lifecycle {
 public:
  enum class State {
    idle,
    configuring,  // the editor is sending its breakpoints
    starting,     // the editor is opening a terminal
    running,      // or stopped
    ended,
  };

  Lifecycle(EventLoop& loop, Inbox& inbox, Outbox& outbox, const Client& client,
            DebugSession& debug_session);
  Lifecycle(const Lifecycle&) = delete;
  Lifecycle& operator=(const Lifecycle&) = delete;
  ~Lifecycle();

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const LaunchEntry& entry() const { return entry_; }
  // Whether the editor has left, and nothing is left to wait for.
  [[nodiscard]] bool finished() const { return editor_left_ && state_ != State::running; }

  // `header` is answered once the program runs, or with the reason why it doesn't.
  // With `remote`, the editor's terminals and files may be out of reach.
  void prepare(LaunchEntry entry, bool remote, const RequestHeader& header);
  void start();
  void restart(std::optional<LaunchEntry> entry, std::optional<RequestHeader> header);
  void on_response(const Message& response);

  // Sends what the program has printed so far.
  void flush_output();

  void terminate();
  // By default a launched program ends and an attached one runs on.
  void let_go(std::optional<bool> end_program);
  void note_detached();
  void disconnect(std::optional<bool> end_program);

 private:
  [[nodiscard]] bool launches() const { return entry_.attach_to == 0 && !entry_.core; }
  void open_session();
  [[nodiscard]] bool wants_terminal() const;
  void ask_for_terminal();
  void begin();
  ProcessId launch();
  bool take_first_stop(const Stop& stop);
  void run_setup_commands(const Stop& stop);
  void pass_on(int signal);
  void fail(const std::string& why);
  void end(std::optional<int> code);

  EventLoop& loop_;
  Inbox& inbox_;
  Outbox& outbox_;
  const Client& client_;
  DebugSession& debug_session_;

  State state_ = State::idle;
  LaunchEntry entry_;
  bool remote_ = false;
  std::optional<RequestHeader> unanswered_;
  ProcessId process_ = 0;
  std::vector<ProcessId> replaced_;  // by a restart, until the editor has been told
  bool set_up_ = false;
  bool detached_ = false;
  bool editor_left_ = false;

  std::unique_ptr<OutputRelay> relay_;
  std::unique_ptr<BorrowedTerminal> terminal_;
  int terminal_request_ = 0;
  EventLoop::Subscription terminal_deadline_;
};

}  // namespace sonde::dap
