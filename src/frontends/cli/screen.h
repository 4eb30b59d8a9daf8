// Where Sonde's own output goes: the standard output, which the program shares, or a file.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "base/descriptor.h"

namespace sonde::cli {

class Screen {
 public:
  // Throws ErrorCode::usage.
  void redirect(const std::string& path);
  [[nodiscard]] bool has_colour() const;

  void write(std::string_view text);
  void write_error(std::string_view text);
  // Moves to a new line if the program has left one unfinished, as a progress bar does.
  void start_line();
  // `erase` takes a line that is being typed out of the way of what is written.
  void before_writing(std::function<void()> erase) { erase_ = std::move(erase); }

 private:
  void send(int fd, std::string_view text);

  Descriptor file_;
  std::function<void()> erase_;
};

// Whether `fd` is a terminal that understands escape codes.
bool is_capable_terminal(int fd);
// And the user has not asked for NO_COLOR.
bool wants_colour(int fd);

}  // namespace sonde::cli
