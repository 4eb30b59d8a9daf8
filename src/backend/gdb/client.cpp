#include "backend/gdb/client.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/child.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/long_work.h"

namespace sonde::gdb {
namespace {

constexpr int tick_milliseconds = 10;

// The user's Python settings and preloads are meant for the program, and can break gdb.
std::vector<std::string> gdb_environment(const std::string& gdb,
                                         const std::string& temporary_folder) {
  std::vector<std::string> entries = current_environment();
  std::erase_if(entries, [](const std::string& entry) {
    return entry.starts_with("PYTHON") || entry.starts_with("LD_PRELOAD=") ||
           entry.starts_with("LC_ALL=") || entry.starts_with("LANGUAGE=") ||
           entry.starts_with("DEBUGINFOD_URLS=");
  });
  // cuda-gdb can't step or disassemble without the tools that lie beside it.
  for (std::string& entry : entries) {
    if (entry.starts_with("PATH=")) entry += fmt::format(":{}", folder_of(real_path(gdb)));
  }
  entries.emplace_back("LC_ALL=C.UTF-8");
  if (temporary_folder.empty()) return entries;
  std::erase_if(entries, [](const std::string& entry) { return entry.starts_with("TMPDIR="); });
  entries.push_back("TMPDIR=" + temporary_folder);
  return entries;
}

}  // namespace

const Answer& Answer::checked() const {
  if (!error.empty()) throw Error(ErrorCode::evaluation, error);
  return *this;
}

std::string Client::find_gdb() {
  const char* chosen = std::getenv("SONDE_GDB");  // NOLINT(concurrency-mt-unsafe)
  if (const auto found = find_program(chosen != nullptr ? chosen : "gdb")) return *found;
  if (chosen != nullptr) {
    throw Error(ErrorCode::system, fmt::format("SONDE_GDB names no program: {}", chosen),
                "Set it to the path of a gdb, or unset it.");
  }
  throw Error(ErrorCode::system, "gdb is not on the PATH",
              "Install it (apt install gdb, or conda install gdb), or set SONDE_GDB to its path.");
}

Client::Client(const std::string& gdb, int tripwire, const std::string& temporary_folder) {
  if (const char* path = std::getenv("SONDE_GDB_LOG")) {  // NOLINT(concurrency-mt-unsafe)
    log_ = Descriptor(open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!log_) throw system_error(fmt::format("cannot open SONDE_GDB_LOG, {}", path));
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_error("cannot make a socket for gdb");
  }
  link_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  // At the end of its input gdb detaches and exits, so it never outlives Sonde.
  process_ = start_child({.program = gdb,
                          .arguments = {gdb, "-nx", "-q", "--interpreter=mi3"},
                          .environment = gdb_environment(gdb, temporary_folder),
                          .folder = "/",
                          .streams = {theirs.get(), theirs.get(), nowhere.get()},
                          .own_session = true,
                          .blocks_signals = true,
                          // With no guard, only SIGTERM makes a stuck gdb take its breakpoints out.
                          .hears_sigterm = tripwire < 0,
                          .kept_descriptors = {tripwire},
                          .private_files = true});
}

Client::~Client() {
  kill(process_, SIGKILL);
  try {
    wait_for_child(process_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): somebody else has reaped it
  }
}

void Client::abandon() {
  abandoned_ = true;
  kill(process_, SIGKILL);
}

void Client::lost() const {
  if (abandoned_) throw Error(ErrorCode::program_gone, "the program has ended");
  if (on_lost) on_lost();
  throw Error(ErrorCode::tracer_lost, "gdb ended unexpectedly",
              "Start again. If it happens again, check that `gdb --version` works and that memory "
              "isn't running out, or set SONDE_GDB to another gdb.");
}

std::vector<Answer> Client::run_all(const std::vector<std::string>& commands) {
  const int first = last_token_ + 1;
  for (const std::string& command : commands) {
    unsent_ += fmt::format("{}{}\n", ++last_token_, command);
    if (command.starts_with("-target-attach")) attach_token_ = last_token_;
  }
  const int last = last_token_;
  std::vector<Answer> answers;
  for (int token = first; token <= last; ++token) {
    while (!answers_.contains(token)) pump(true);
    answers.push_back(std::move(answers_.extract(token).mapped()));
  }
  return answers;
}

void Client::send(const std::string& command) {
  unsent_ += command + '\n';
  pump(false);
}

void Client::check_alive() const {
  pollfd link{fd(), 0, 0};
  if (poll(&link, 1, 0) > 0) lost();
}

void Client::pump(bool wait) {
  const auto flush = [&] {
    const ssize_t sent = ::send(fd(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0 && log_)
      write_all(log_.get(), std::string_view(unsent_).substr(0, static_cast<std::size_t>(sent)));
    if (sent > 0) unsent_.erase(0, static_cast<std::size_t>(sent));
  };
  if (!unsent_.empty()) flush();
  if (wait) {
    static const WhileWaiting nothing;
    const WhileWaiting& meanwhile = while_waiting != nullptr ? *while_waiting : nothing;
    const auto events = static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT);
    std::array<pollfd, 2> sources = {{{fd(), events, 0}, {meanwhile.fd, POLLIN, 0}}};
    const int ready = poll(sources.data(), sources.size(), tick_milliseconds);
    if (ready == 0 && on_silence) on_silence();
    if (ready <= 0 && meanwhile.on_tick) meanwhile.on_tick();
    if (ready <= 0) LongWork::note("Waiting for gdb");
    if (sources[1].revents != 0) meanwhile.on_readable();
  }
  std::array<char, 65536> buffer;  // NOLINT(*member-init)
  const ssize_t count = recv(fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) lost();
  if (count < 0) return;
  std::size_t end = unread_.size();
  unread_.append(buffer.data(), static_cast<std::size_t>(count));
  std::size_t start = 0;
  for (; (end = unread_.find('\n', end)) != std::string::npos; start = ++end) {
    take_line(std::string_view(unread_).substr(start, end - start));
  }
  unread_.erase(0, start);
}

void Client::take_line(std::string_view line) {
  if (log_) write_all(log_.get(), fmt::format("{}\n", line));
  if (on_line) on_line(line);
  MiRecord record = parse_mi(line);
  if (record.kind == MiRecord::Kind::console) {
    console_ += record.fields.text;
    if (on_console) on_console(record.fields.text);
  } else if (record.kind == MiRecord::Kind::result) {
    std::string console = std::exchange(console_, {});
    if (!record.token) return;
    if (record.token == attach_token_) attach_token_.reset();
    std::string error = record.name == "error" ? record.fields["msg"].text : "";
    answers_[*record.token] = {std::move(record.fields), std::move(console), std::move(error)};
  } else if (record.kind != MiRecord::Kind::other) {
    if (record.kind == MiRecord::Kind::execution) console_.clear();
    // cuda-gdb never answers an attach that worked: it only reports the stop.
    if (record.name == "stopped" && attach_token_) {
      answers_[*attach_token_] = {};
      attach_token_.reset();
    }
    if (on_record) on_record(record);
  }
}

std::string console_command(std::string_view command, std::string_view options) {
  if (command.find_first_of(std::string_view("\n\r\0", 3)) != std::string_view::npos) {
    throw Error(ErrorCode::usage, "the text must be on one line");
  }
  return fmt::format("-interpreter-exec {} console {}", options, mi_quote(command));
}

}  // namespace sonde::gdb
