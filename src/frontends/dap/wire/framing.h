#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sonde::dap {

// A message's text, or why some input was thrown away.
struct Packet {
  std::string body;
  std::string fault;
};

// Cuts a byte stream into messages. After a fault it skips to the next Content-Length header.
class Deframer {
 public:
  static constexpr std::size_t largest_message = 16U << 20U;

  void feed(std::string_view bytes);
  std::optional<Packet> next();

 private:
  bool find_header();
  Packet give_up(std::string fault);

  std::string buffer_;
  bool skipping_ = false;
};

std::string frame(std::string_view body);

}  // namespace sonde::dap
