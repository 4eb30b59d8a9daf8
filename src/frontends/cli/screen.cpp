#include "frontends/cli/screen.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <cstdlib>

#include "base/environment.h"
#include "base/error.h"

namespace sonde::cli {
namespace {

// As a full-screen program leaves its terminal.
bool lacks_carriage_returns(int fd) {
  termios modes{};
  return tcgetattr(fd, &modes) == 0 && (modes.c_oflag & (OPOST | ONLCR)) != (OPOST | ONLCR);
}

}  // namespace

bool is_capable_terminal(int fd) {
  return isatty(fd) == 1 && !environment_variable("TERM").empty() &&
         environment_variable("TERM") != "dumb";
}

bool wants_colour(int fd) {
  return is_capable_terminal(fd) && environment_variable("NO_COLOR").empty();
}

void Screen::redirect(const std::string& path) {
  file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file_) return;
  throw Error(ErrorCode::usage, system_error("cannot write " + path).cause(),
              "Give --output a file in a folder that you can write to.");
}

bool Screen::has_colour() const {
  return !file_ && wants_colour(STDOUT_FILENO) && wants_colour(STDERR_FILENO);
}

void Screen::write(std::string_view text) {
  if (file_ && !write_all(file_.get(), text)) {
    const Error failure = system_error("cannot write the --output file");
    file_.close();
    send(STDERR_FILENO, "error: " + failure.cause() + ". The rest goes to the standard output.\n");
  }
  if (!file_) send(STDOUT_FILENO, text);
}

void Screen::write_error(std::string_view text) {
  if (file_) write_all(file_.get(), text);
  send(STDERR_FILENO, text);
}

void Screen::start_line() {
  winsize size{};
  if (!is_capable_terminal(STDOUT_FILENO) || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return;
  // A terminal with no size is a launcher's, such as mpirun's, and leads to the job's log.
  if (file_ || size.ws_col == 0) return;
  // A line's worth of blanks wraps unless it begins in the first column.
  send(STDOUT_FILENO, std::string(size.ws_col, ' ') + "\r\033[K");
}

void Screen::send(int fd, std::string_view text) {
  if (erase_) erase_();
  if (!lacks_carriage_returns(fd)) {
    write_all(fd, text);
    return;
  }
  std::string returned;
  for (const char letter : text) {
    if (letter == '\n') returned += '\r';
    returned += letter;
  }
  write_all(fd, returned);
}

}  // namespace sonde::cli
