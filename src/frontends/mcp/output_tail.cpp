#include "frontends/mcp/output_tail.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"

namespace sonde::mcp {

OutputTail::OutputTail(const std::string& input) : input_(memfd_create("input", MFD_CLOEXEC)) {
  if (!input_ || !write_all(input_.get(), input) || lseek(input_.get(), 0, SEEK_SET) != 0)
    throw system_error("cannot prepare the program's input");
  reader_ = std::thread([this] {
    std::array<pollfd, 2> sources = {
        {{quit_.reader.get(), POLLIN, 0}, {pipe_.reader.get(), POLLIN, 0}}};
    while (sources[0].revents == 0) {
      poll(sources.data(), sources.size(), -1);
      drain();
    }
  });
}

OutputTail::~OutputTail() {
  write_all(quit_.writer.get(), "x");
  reader_.join();
}

std::array<int, 3> OutputTail::streams() const {
  return {input_.get(), pipe_.writer.get(), pipe_.writer.get()};
}

void OutputTail::drain() {
  constexpr std::size_t most_bytes = 4000;
  const std::scoped_lock lock(mutex_);
  int waiting = 0;
  if (ioctl(pipe_.reader.get(), FIONREAD, &waiting) != 0 || waiting <= 0) return;
  std::string part(static_cast<std::size_t>(waiting), '\0');
  const ssize_t count = read(pipe_.reader.get(), part.data(), part.size());
  text_.tail.append(part, 0, static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  const std::size_t excess = text_.tail.size() - std::min(text_.tail.size(), most_bytes);
  text_.tail.erase(0, excess);
  text_.dropped += excess;
}

OutputTail::Text OutputTail::take() {
  drain();
  const std::scoped_lock lock(mutex_);
  return std::exchange(text_, {});
}

}  // namespace sonde::mcp
