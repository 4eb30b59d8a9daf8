#include "frontends/cli/terminal.h"

#include <unistd.h>

#include <array>
#include <csignal>

namespace sonde::cli {
namespace {

constexpr std::array crashes = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

std::optional<termios> original_modes;

// A job in the background must leave the terminal alone. Safe in a signal handler.
std::optional<termios> current_modes() {
  termios modes{};
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  if (foreground > 0 && foreground != getpgrp()) return std::nullopt;
  if (tcgetattr(STDIN_FILENO, &modes) != 0) return std::nullopt;
  return modes;
}

void set_modes(const std::optional<termios>& modes) {
  if (modes && current_modes()) tcsetattr(STDIN_FILENO, TCSANOW, &*modes);
}

void restore_and_crash(int signal) {
  set_modes(original_modes);
  raise(signal);
}

}  // namespace

Terminal::Terminal(bool managed) {
  if (managed) original_modes = current_modes();
  if (!original_modes) return;
  struct sigaction action {};
  action.sa_handler = restore_and_crash;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : crashes) sigaction(signal, &action, nullptr);
}

Terminal::~Terminal() {
  set_modes(original_modes);
  original_modes.reset();
}

bool Terminal::take() {
  if (taken_) return false;
  taken_ = true;
  if (original_modes) program_modes_ = current_modes();
  set_modes(original_modes);
  return true;
}

void Terminal::give() {
  if (taken_) set_modes(program_modes_);
  taken_ = false;
}

void Terminal::give_afresh() {
  take();
  taken_ = false;
}

}  // namespace sonde::cli
