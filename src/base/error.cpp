#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace sonde {
namespace {

std::string sentences(const std::string& cause, const std::string& remedy) {
  if (remedy.empty()) return cause;
  const bool closed = cause.ends_with('.') || cause.ends_with('?');
  return cause + (closed ? " " : ". ") + remedy;
}

}  // namespace

Error::Error(ErrorCode code, std::string cause, std::string remedy)
    : std::runtime_error(sentences(cause, remedy)),
      code_(code),
      cause_(std::move(cause)),
      remedy_(std::move(remedy)) {}

WouldRunCode::WouldRunCode(std::string cause)
    : Error(ErrorCode::evaluation, std::move(cause), "Evaluate it at the prompt.") {}

Error system_error(std::string_view action) {
  const std::string reason = std::generic_category().message(errno);
  return {ErrorCode::system, std::string(action) + ": " + reason};
}

}  // namespace sonde
