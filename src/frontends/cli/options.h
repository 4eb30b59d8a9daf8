// The options of `sonde run`.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sonde::cli {

struct Options {
  std::vector<std::string> breakpoints;
  std::vector<std::string> commands;
  bool batch = false;
  bool json = false;
  bool check = false;
  bool keep_going = false;
  bool serialize = false;
  bool no_children = false;
  bool no_init = false;
  bool help = false;
  std::optional<std::string> output;
  std::optional<std::string> python;
  std::optional<std::string> device;
  std::optional<std::string> check_kinds;
  std::optional<std::string> check_kernels;
  std::optional<std::string> check_launches;
  std::optional<std::string> check_blocks;
  std::optional<std::string> suppressions;
  std::optional<std::string> report;
  std::optional<std::string> seed;
  bool track_writes = false;
  std::optional<std::string> history;
  std::optional<std::string> gpu_core;
  std::optional<std::string> config;
  std::optional<std::string> init;
  std::optional<std::string> aslr;
  std::optional<std::string> listen;
  std::optional<std::string> hang_after;
  std::optional<std::string> save_core;
  std::optional<std::string> sysroot;
  std::vector<std::string> program;  // with its arguments
};

// The first word that is no option of Sonde's begins the program. Throws ErrorCode::usage, and
// `options` then holds what came before the mistake.
void read_options(const std::vector<std::string>& words, Options& options);
bool asks_for_help(const std::vector<std::string>& words);
std::string describe_options();

}  // namespace sonde::cli
