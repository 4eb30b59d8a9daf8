#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backend/backend.h"
#include "backend/gdb/mi.h"
#include "base/descriptor.h"
#include "base/ids.h"

namespace sonde::gdb {

struct Answer {
  MiValue fields;
  std::string console;
  std::string error;  // empty if the command worked

  // Throws ErrorCode::evaluation if it didn't.
  const Answer& checked() const;
};

// A gdb process. Every call throws ErrorCode::tracer_lost once it has gone.
class Client {
 public:
  // $SONDE_GDB, or the gdb on the PATH. Throws if there is none.
  static std::string find_gdb();

  // gdb inherits `tripwire`, if it is given. It blocks the signals that are meant for the job.
  // `temporary_folder` is its TMPDIR, if that is not to be Sonde's.
  explicit Client(const std::string& gdb, int tripwire = -1,
                  const std::string& temporary_folder = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  [[nodiscard]] int fd() const { return link_.get(); }
  [[nodiscard]] ProcessId process() const { return process_; }

  // The commands are sent together, so gdb runs them all even if Sonde is killed.
  std::vector<Answer> run_all(const std::vector<std::string>& commands);
  Answer run(const std::string& command) { return std::move(run_all({command}).front()); }
  // Doesn't wait, and drops the answer.
  void send(const std::string& command);
  // Takes in what has arrived, waiting up to a tick if `wait`.
  void pump(bool wait);
  void check_alive() const;
  // Ends a gdb whose program has died. Every call then throws ErrorCode::program_gone.
  void abandon();

  std::function<void(const MiRecord&)> on_record;  // all but answers and console output
  std::function<void(std::string_view)> on_line;   // everything, as gdb wrote it
  std::function<void()> on_silence;                // after each tick of a wait that brought nothing
  std::function<void(std::string_view)> on_console;
  std::function<void()> on_lost;
  const WhileWaiting* while_waiting = nullptr;

 private:
  void take_line(std::string_view line);
  [[noreturn]] void lost() const;

  Descriptor link_;
  Descriptor log_;  // SONDE_GDB_LOG
  ProcessId process_ = 0;
  bool abandoned_ = false;
  int last_token_ = 0;
  std::optional<int> attach_token_;
  std::string unsent_;
  std::string unread_;
  std::string console_;
  std::map<int, Answer> answers_;
};

// One of gdb's own commands, as an MI command. `options` are MI's, such as "--thread 1".
std::string console_command(std::string_view command, std::string_view options = {});

}  // namespace sonde::gdb
