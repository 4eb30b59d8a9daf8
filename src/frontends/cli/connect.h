// A Sonde that has no terminal waits for `sonde connect` to lend it one. Only Sonde uses that
// terminal: the program keeps the streams that it started with.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "frontends/cli/input.h"
#include "frontends/commands/view.h"

namespace sonde::cli {

// Whether a standard input that has ended before its first line means that there is no terminal,
// rather than that there are no more commands.
bool lacks_terminal(bool has_script);

// While a terminal is connected, it is this process's standard input, output and error.
// `on_connected` is called then, and returns what reads from it.
std::unique_ptr<Input> make_awaited_input(EventLoop& loop, commands::View& view,
                                          std::function<std::unique_ptr<Input>()> on_connected);

// `sonde connect`.
int run_connect(const std::vector<std::string>& arguments);

}  // namespace sonde::cli
