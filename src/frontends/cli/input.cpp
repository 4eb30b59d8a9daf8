#include "frontends/cli/input.h"

#include <unistd.h>

#include <cerrno>

#include "base/descriptor.h"

namespace sonde::cli {
namespace {

class PlainInput : public Input {
 public:
  PlainInput(EventLoop& loop, const commands::Console& console) : loop_(loop), console_(console) {}

  Line read(const std::function<bool()>& abandon) override {
    if (isatty(STDIN_FILENO) == 1) write_all(STDERR_FILENO, console_.prompt());
    std::string text;
    for (;;) {
      wait_for_input(loop_, abandon);
      if (abandon()) return {Line::Kind::abandoned};
      char letter = 0;
      const ssize_t count = ::read(STDIN_FILENO, &letter, 1);
      if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
      if (count <= 0 && text.empty()) return {Line::Kind::end_of_input};
      if (count <= 0 || letter == '\n') return {Line::Kind::typed, text};
      text += letter;
    }
  }

 private:
  EventLoop& loop_;
  const commands::Console& console_;
};

}  // namespace

void wait_for_input(EventLoop& loop, const std::function<bool()>& done) {
  // This also keeps files and /dev/null, which epoll refuses, away from the loop.
  if (wait_readable(STDIN_FILENO, 0)) return;
  bool readable = false;
  const auto subscription = loop.on_readable(STDIN_FILENO, [&] { readable = true; });
  loop.run_until([&] { return readable || done(); });
}

std::unique_ptr<Input> make_plain_input(EventLoop& loop, const commands::Console& console) {
  return std::make_unique<PlainInput>(loop, console);
}

}  // namespace sonde::cli
