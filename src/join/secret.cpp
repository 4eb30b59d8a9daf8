#include "join/secret.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace sonde::join {
namespace {

// Whoever has recorded a handshake can try guesses against it at leisure.
constexpr std::size_t shortest_secret = 32;

void make_secret(const std::string& path) {
  make_private_folders_for(path);
  std::array<unsigned char, 32> random{};
  if (getrandom(random.data(), random.size(), 0) != std::ssize(random))
    throw system_error("cannot get a random number");
  // Nobody sees it half written, and of two front ends that start together the first wins.
  std::string draft = path + ".XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  const bool made = file && write_all(file.get(), fmt::format("{:02x}\n", fmt::join(random, ""))) &&
                    (link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const Error failure = system_error("cannot make the secret " + path);
  if (file) unlink(draft.c_str());
  if (!made) {
    throw Error(ErrorCode::system, failure.cause(),
                "Set SONDE_SECRET_FILE to a path that every host can read.");
  }
}

}  // namespace

std::string secret_path() {
  if (std::string chosen = environment_variable("SONDE_SECRET_FILE"); !chosen.empty())
    return chosen;
  const std::string settings = environment_variable("XDG_CONFIG_HOME");
  return (settings.empty() ? environment_variable("HOME") + "/.config" : settings) +
         "/sonde/secret";
}

std::string read_secret() {
  const std::string path = secret_path();
  const std::optional<std::string> text = read_file(path);
  struct stat status {};
  if (!text || stat(path.c_str(), &status) != 0) {
    throw Error(
        ErrorCode::usage, system_error("cannot read the secret " + path).cause(),
        "Copy that file from the front end's host, or set SONDE_SECRET_FILE to where it is.");
  }
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    throw Error(ErrorCode::usage, fmt::format("the secret {} is open to other users", path),
                "Run `chmod 600` on it; if they may have read it, remove it to get a new one.");
  }
  if (trim(*text).size() < shortest_secret) {
    throw Error(ErrorCode::usage,
                fmt::format("the secret {} is shorter than {} characters", path, shortest_secret),
                "Remove it, and the front end makes a good one.");
  }
  return std::string(trim(*text));
}

std::string read_or_make_secret() {
  if (access(secret_path().c_str(), F_OK) != 0) make_secret(secret_path());
  return read_secret();
}

}  // namespace sonde::join
