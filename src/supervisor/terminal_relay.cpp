#include "supervisor/terminal_relay.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/error.h"

namespace sonde::supervisor {

bool TerminalRelay::is_possible() {
  return tcgetpgrp(STDIN_FILENO) == getpgrp() && access("/dev/ptmx", R_OK | W_OK) == 0 &&
         access("/dev/tty", R_OK | W_OK) == 0;
}

// /dev/tty is opened anew, so that O_NONBLOCK is this descriptor's alone.
TerminalRelay::TerminalRelay()
    : outer_(open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK)),
      master_(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK)) {
  std::array<char, 64> name{};
  if (master_ && unlockpt(master_.get()) == 0 &&
      ptsname_r(master_.get(), name.data(), name.size()) == 0) {
    inner_ = Descriptor(open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  }
  if (!inner_ || tcgetattr(outer_.get(), &own_modes_) != 0)
    throw system_error("cannot make a terminal for the program");
  tcsetattr(inner_.get(), TCSANOW, &own_modes_);
  copy_size();
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat status {};
    fstat(stream, &status);
    shares_output_ = shares_output_ || S_ISFIFO(status.st_mode);
  }
}

bool TerminalRelay::stands_for(int fd) const {
  return tcgetsid(fd) == tcgetsid(outer_.get());
}

void TerminalRelay::take() {
  if (!is_open() || tcgetpgrp(outer_.get()) != getpgrp()) return give_back();
  if (std::exchange(is_taken_, true)) return;
  termios raw = own_modes_;
  cfmakeraw(&raw);
  if (shares_output_) raw.c_oflag = own_modes_.c_oflag;
  tcsetattr(outer_.get(), TCSANOW, &raw);
  copy_size();
}

void TerminalRelay::give_back() {
  if (std::exchange(is_taken_, false) && tcgetpgrp(outer_.get()) == getpgrp())
    tcsetattr(outer_.get(), TCSANOW, &own_modes_);
}

void TerminalRelay::copy_size() const {
  winsize size{};
  if (ioctl(outer_.get(), TIOCGWINSZ, &size) == 0) ioctl(master_.get(), TIOCSWINSZ, &size);
}

std::array<pollfd, 2> TerminalRelay::sources() const {
  const auto output = static_cast<short>(unsent_keys_.empty() ? POLLIN : POLLIN | POLLOUT);
  const auto keys = static_cast<short>(is_taken_ && unsent_keys_.empty() ? POLLIN : 0);
  return {{{master_.get(), output, 0}, {is_open() ? outer_.get() : -1, keys, 0}}};
}

void TerminalRelay::serve(const std::array<pollfd, 2>& polled) {
  if (polled[0].revents != 0) show_output();
  if ((polled[1].revents & (POLLHUP | POLLERR)) != 0) {
    master_.close();  // which hangs up the new terminal too
  } else if (polled[1].revents != 0) {
    read_keys();
  }
  if (unsent_keys_.empty()) return;
  const ssize_t sent = write(master_.get(), unsent_keys_.data(), unsent_keys_.size());
  if (sent > 0) unsent_keys_.erase(0, static_cast<std::size_t>(sent));
}

// Returns whether there may be more.
bool TerminalRelay::show_output() {
  std::array<char, 8192> bytes{};
  const ssize_t count = read(master_.get(), bytes.data(), bytes.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (count <= 0 || !write_all(outer_.get(), {bytes.data(), static_cast<std::size_t>(count)}))
    master_.close();
  return is_open();
}

void TerminalRelay::drain() {
  // More than a terminal holds. A child that outlives the job may never stop writing.
  constexpr int most_reads = 64;
  for (int reads = 0; reads < most_reads && show_output();) ++reads;
}

void TerminalRelay::read_keys() {
  std::array<char, 1024> keys{};
  const ssize_t count = read(outer_.get(), keys.data(), keys.size());
  if (count < 0 && errno == EIO) is_taken_ = false;  // the job is in the background now
  for (ssize_t i = 0; i < count; ++i) {
    if (!takes_as_interrupt(keys.at(i))) unsent_keys_ += keys.at(i);
  }
}

// As the new terminal would, by the modes that the program has given it.
bool TerminalRelay::takes_as_interrupt(char key) {
  termios modes{};
  if (!on_interrupt || std::exchange(quotes_next_key_, false) ||
      tcgetattr(master_.get(), &modes) != 0 || key == _POSIX_VDISABLE) {
    return false;
  }
  const auto code = static_cast<cc_t>(key);
  quotes_next_key_ =
      code == modes.c_cc[VLNEXT] && (modes.c_lflag & (ICANON | IEXTEN)) == (ICANON | IEXTEN);
  if (code != modes.c_cc[VINTR] || (modes.c_lflag & ISIG) == 0 || !on_interrupt()) return false;
  if ((modes.c_lflag & NOFLSH) == 0) {
    unsent_keys_.clear();
    const Descriptor inner(ioctl(master_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
    tcflush(inner.get(), TCIFLUSH);
  }
  if ((modes.c_lflag & ECHO) != 0) write_all(outer_.get(), "^C");
  return true;
}

}  // namespace sonde::supervisor
