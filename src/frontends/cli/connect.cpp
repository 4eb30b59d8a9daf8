#include "frontends/cli/connect.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <utility>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/sockets.h"
#include "target/procfs.h"

namespace sonde::cli {
namespace {

constexpr std::string_view socket_suffix = ".sonde-prompt";
constexpr int milliseconds_to_greet = 5000;

// It follows the three descriptors.
struct Greeting {
  std::uint8_t version = 1;
  std::uint8_t no_colour = 0;
  std::array<char, 62> terminal_type{};
};

enum class Answer : char { accepted = 'y', busy = 'b', other_version = 'v' };

// Bazel's sandbox has a /tmp of its own and may have no network, but it shares /dev/shm.
std::string socket_folder() {
  if (const char* chosen = std::getenv("SONDE_SOCKET_FOLDER")) return real_path(chosen);
  return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
}

class AwaitedInput : public Input {
 public:
  AwaitedInput(EventLoop& loop, commands::View& view,
               std::function<std::unique_ptr<Input>()> on_connected)
      : loop_(loop),
        view_(view),
        on_connected_(std::move(on_connected)),
        socket_(fmt::format("{}/{:08x}{}", socket_folder(), std::random_device()(), socket_suffix)),
        arrivals_(loop.on_readable(socket_.get(), [this] { accept(); })) {
    for (int stream = 0; stream < 3; ++stream) {
      own_streams_.at(stream) = Descriptor(fcntl(stream, F_DUPFD_CLOEXEC, 3));
    }
  }
  ~AwaitedInput() override { hang_up(); }

  Line read(const std::function<bool()>& abandon) override {
    if (!link_) {
      view_.notice(fmt::format("Sonde has no terminal, and waits. To debug, run: {} connect {}",
                               real_path("/proc/self/exe"), socket_.path()));
      loop_.run_until([&] { return link_ || abandon(); });
      if (!link_) return {Line::Kind::abandoned};
    }
    if (!inner_) inner_ = on_connected_();
    reading_ = true;
    Line line = inner_->read([&] { return !departure_ || abandon(); });
    reading_ = false;
    // Ctrl-D quits, but a closed window or the end of a pipe only disconnects.
    if (departure_ && (line.kind != Line::Kind::end_of_input || isatty(STDIN_FILENO) == 1)) {
      return line;
    }
    hang_up();
    return {Line::Kind::abandoned};
  }

  [[nodiscard]] std::array<int, 3> program_streams() const override {
    return {own_streams_[0].get(), own_streams_[1].get(), own_streams_[2].get()};
  }

 private:
  void accept() {
    Descriptor link = accept_connection(socket_.get());
    if (!link || !wait_readable(link.get(), milliseconds_to_greet)) return;
    const auto streams = receive_streams(link.get());
    Greeting greeting;
    if (!streams || !wait_readable(link.get(), milliseconds_to_greet)) return;
    const bool understood = ::read(link.get(), &greeting, sizeof greeting) == sizeof greeting &&
                            greeting.version == Greeting{}.version;
    const Answer answer = !understood ? Answer::other_version
                          : link_     ? Answer::busy
                                      : Answer::accepted;
    write_all(link.get(), std::string(1, static_cast<char>(answer)));
    if (answer != Answer::accepted) return;
    greeting.terminal_type.back() = '\0';
    setenv("TERM", greeting.terminal_type.data(), 1);
    setenv("NO_COLOR", greeting.no_colour != 0 ? "1" : "", 1);
    take(*streams);
    link_ = std::move(link);
    departure_ = loop_.on_readable(link_.get(), [this] {
      departure_.reset();
      if (!reading_) hang_up();
    });
  }

  static void take(const std::array<Descriptor, 3>& streams) {
    for (int stream = 0; stream < 3; ++stream) dup2(streams.at(stream).get(), stream);
  }

  // The editor gives the terminal its modes back before the lender is let go.
  void hang_up() {
    inner_.reset();
    departure_.reset();
    take(own_streams_);
    link_.close();
  }

  EventLoop& loop_;
  commands::View& view_;
  std::function<std::unique_ptr<Input>()> on_connected_;
  PrivateSocket socket_;
  EventLoop::Subscription arrivals_;
  std::array<Descriptor, 3> own_streams_;
  Descriptor link_;
  EventLoop::Subscription departure_;
  std::unique_ptr<Input> inner_;
  bool reading_ = false;
};

// Whoever is at the other end gets the terminal, so it must be this same user.
Descriptor connect_to_own(const std::string& path) {
  Descriptor link = connect_to(path);
  ucred peer{};
  socklen_t size = sizeof peer;
  const bool is_own = link && getsockopt(link.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                      peer.uid == geteuid();
  return is_own ? std::move(link) : Descriptor();
}

std::string only_waiting_socket() {
  std::vector<std::string> choices;
  std::string found;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(socket_folder(), unreadable)) {
    const std::string path = entry.path();
    struct stat status {};
    if (!path.ends_with(socket_suffix) || lstat(path.c_str(), &status) != 0 ||
        status.st_uid != geteuid()) {
      continue;
    }
    if (const Descriptor link = connect_to_own(path)) {
      found = path;
      choices.push_back(fmt::format("\n  sonde connect {}  # {}", path,
                                    procfs::command_line(peer_of(link.get()))));
    }
  }
  if (choices.size() == 1) return found;
  if (choices.empty()) {
    throw Error(ErrorCode::usage, "no Sonde of yours is waiting for a terminal",
                "One waits once its program has stopped. For a running one, use `sonde attach`.");
  }
  throw Error(ErrorCode::usage, "several are waiting for a terminal",
              fmt::format("Choose one:{}", fmt::join(choices, "")));
}

void greet(int link) {
  Greeting greeting;
  if (const char* type = std::getenv("TERM")) {
    std::string_view(type).copy(greeting.terminal_type.data(), greeting.terminal_type.size() - 1);
  }
  greeting.no_colour = environment_variable("NO_COLOR").empty() ? 0 : 1;
  send_streams(link);
  write_all(link, {reinterpret_cast<const char*>(&greeting), sizeof greeting});
  Answer answer = Answer::other_version;
  if (wait_readable(link, -1) && ::read(link, &answer, 1) == 1 && answer == Answer::accepted)
    return;
  if (answer == Answer::busy) {
    throw Error(ErrorCode::usage, "another terminal is connected to it", "Close that one first.");
  }
  throw Error(ErrorCode::usage, "it has ended, or is another version of Sonde",
              "Run the command just as it was printed.");
}

}  // namespace

bool lacks_terminal(bool has_script) {
  if (isatty(STDIN_FILENO) == 1) return false;
  // Bazel gives a test an empty pipe.
  if (std::getenv("TEST_SRCDIR") != nullptr ||
      std::getenv("BUILD_WORKSPACE_DIRECTORY") != nullptr) {
    return true;
  }
  struct stat input {};
  struct stat null {};
  return !has_script && fstat(STDIN_FILENO, &input) == 0 && stat("/dev/null", &null) == 0 &&
         S_ISCHR(input.st_mode) && input.st_rdev == null.st_rdev;
}

std::unique_ptr<Input> make_awaited_input(EventLoop& loop, commands::View& view,
                                          std::function<std::unique_ptr<Input>()> on_connected) {
  return std::make_unique<AwaitedInput>(loop, view, std::move(on_connected));
}

int run_connect(const std::vector<std::string>& arguments) {
  if (arguments.size() > 1 || (arguments.size() == 1 && arguments.front().starts_with('-'))) {
    throw Error(ErrorCode::usage, "`sonde connect` takes nothing but a socket",
                "A Sonde that has no terminal prints the command when its program stops.");
  }
  const std::string path = arguments.empty() ? only_waiting_socket() : arguments.front();
  const Descriptor link = connect_to_own(path);
  if (!link) {
    throw Error(ErrorCode::usage, fmt::format("no Sonde of yours is waiting at {}", path),
                "If it has not ended, run this on its machine, as its user.");
  }
  // The terminal's keys raise signals here. They go on as signals, since only those can cancel an
  // evaluation.
  EventLoop loop;
  const auto forward = [&loop, waiter = peer_of(link.get())](int number) {
    return loop.on_signal(number, [=] {
      if (waiter > 0) kill(waiter, number);
    });
  };
  const std::array forwarded = {forward(SIGINT), forward(SIGWINCH)};
  // The shell would take the terminal back while Sonde still reads from it.
  std::signal(SIGTSTP, SIG_IGN);
  termios modes{};
  const bool is_terminal = tcgetattr(STDIN_FILENO, &modes) == 0;
  greet(link.get());
  bool ended = false;
  const auto end = loop.on_readable(link.get(), [&] { ended = true; });
  loop.run_until([&] { return ended; });
  if (is_terminal) tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  return 0;
}

}  // namespace sonde::cli
