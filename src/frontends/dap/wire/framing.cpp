#include "frontends/dap/wire/framing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace sonde::dap {
namespace {

constexpr std::string_view length_field = "content-length:";
constexpr std::string_view header_end = "\r\n\r\n";
constexpr std::size_t largest_header = 1024;
constexpr std::size_t nowhere = std::string_view::npos;

std::size_t find_length_field(std::string_view text) {
  const auto* found =
      std::search(text.begin(), text.end(), length_field.begin(), length_field.end(),
                  [](unsigned char a, char b) { return std::tolower(a) == b; });
  return found == text.end() ? nowhere : static_cast<std::size_t>(found - text.begin());
}

}  // namespace

void Deframer::feed(std::string_view bytes) {
  buffer_ += bytes;
}

bool Deframer::find_header() {
  const std::size_t start = find_length_field(buffer_);
  const std::size_t partial = std::min(buffer_.size(), length_field.size() - 1);
  buffer_.erase(0, start == nowhere ? buffer_.size() - partial : start);
  skipping_ = start == nowhere;
  return !skipping_;
}

Packet Deframer::give_up(std::string fault) {
  skipping_ = true;
  return {"", std::move(fault)};
}

std::optional<Packet> Deframer::next() {
  if (skipping_ && !find_header()) return std::nullopt;
  const std::string_view start = std::string_view(buffer_).substr(0, largest_header);
  const std::size_t end = start.find(header_end);
  if (end == nowhere && start.size() < largest_header) return std::nullopt;
  const std::size_t field = find_length_field(start.substr(0, end));
  if (field == nowhere) return give_up("a message has no Content-Length header");
  if (field > 0 && (end == nowhere || start[field - 1] != '\n')) {
    return give_up("there is stray text before a Content-Length header");
  }
  const std::string_view value = start.substr(field + length_field.size());
  const auto length = parse_integer(trim(value.substr(0, value.find('\r'))));
  const bool malformed = end == nowhere || !length || *length < 0;
  if (malformed || static_cast<std::size_t>(*length) > largest_message) {
    buffer_.erase(0, field + length_field.size());
    return give_up(malformed ? "a Content-Length header is malformed"
                             : fmt::format("a message of {} bytes is over the limit of {}", *length,
                                           largest_message));
  }
  const std::size_t body = end + header_end.size();
  const auto size = static_cast<std::size_t>(*length);
  if (buffer_.size() < body + size) return std::nullopt;
  Packet packet{buffer_.substr(body, size), ""};
  buffer_.erase(0, body + size);
  return packet;
}

std::string frame(std::string_view body) {
  return fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body);
}

}  // namespace sonde::dap
