#include "engine/options.h"

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "engine/limits.h"

namespace sonde_cpu {
namespace {

const char* option(const char* name, const char* variable) {
  using Lookup = const char* (*)(const char*);
  const auto lookup = reinterpret_cast<Lookup>(dlsym(RTLD_DEFAULT, "sonde_agent_option"));
  const char* value = lookup != nullptr ? lookup(name) : nullptr;
  if (value == nullptr) value = std::getenv(variable);
  return value != nullptr ? value : "";
}

// A check that ran on with a misread setting would pass what it was meant to find.
template <class T>
T required(const std::optional<T>& value, const std::string& complaint) {
  if (value) return *value;
  std::fprintf(stderr, "sonde: %s.\n", complaint.c_str());
  std::_Exit(2);
}

std::vector<NumberRange> ranges_option(const char* name, const char* variable) {
  const std::string_view text = option(name, variable);
  if (text.empty()) return {};
  return required(parse_ranges(text),
                  std::string(variable) + " must be numbers or ranges, such as 0-3,7");
}

Options read_options() {
  Options read;
  const std::string_view check = option("check", "SONDE_CPU_CHECK");
  read.check = !check.empty() && check != "0" && check != "false";
  if (read.check) {
    read.checks = required(parse_checks(check),
                           "SONDE_CPU_CHECK must be 1, or a list of kinds such as race,bounds");
    const std::string_view kernels = option("check_kernels", "SONDE_CPU_CHECK_KERNELS");
    for (const std::string_view name : items_of(kernels)) {
      if (!name.empty()) read.kernels.emplace_back(name);
    }
    read.launches = ranges_option("check_launches", "SONDE_CPU_CHECK_LAUNCHES");
    read.blocks = ranges_option("check_blocks", "SONDE_CPU_CHECK_BLOCKS");
  }

  // These are of no use without a debugger.
  read.history_bytes = std::strtoull(option("history", ""), nullptr, 10) << 20;
  read.tracks_writes =
      read.history_bytes != 0 && (read.check || *option("track_writes", "") != '\0');

  const char* seed = option("seed", "SONDE_CPU_SEED");
  char* end = nullptr;
  read.seed = std::strtoull(seed, &end, 10);
  if (*seed != '\0' && (*end != '\0' || std::isdigit(static_cast<unsigned char>(*seed)) == 0)) {
    std::fputs("sonde: SONDE_CPU_SEED must be a whole number; kernels run in their usual order.\n",
               stderr);
    read.seed = 0;
  }
  return read;
}

}  // namespace

const Options& options() {
  static const auto* const read = new Options(read_options());  // static destructors may launch
  return *read;
}

int limits::multiprocessors() {
  static const int count = [] {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::max(CPU_COUNT(&cores), 1) : 1;
  }();
  return count;
}

}  // namespace sonde_cpu
