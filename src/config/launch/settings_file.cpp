#include "config/launch/settings_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/descriptor.h"
#include "base/error.h"

namespace sonde {

void check_settings_size(std::size_t size, std::string_view what) {
  constexpr std::size_t most_mebibytes = 4;
  if (size <= most_mebibytes << 20U) return;
  throw Error(ErrorCode::usage, fmt::format("{} is larger than {} MiB", what, most_mebibytes),
              "Check that this is the file that you meant.");
}

std::optional<std::string> read_settings_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 16384> part{};
  while (const ssize_t count = read(file.get(), part.data(), part.size())) {
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) content.append(part.data(), static_cast<std::size_t>(count));
    check_settings_size(content.size(), path);
  }
  return content;
}

}  // namespace sonde
