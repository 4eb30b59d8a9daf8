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

Options read_options() {
  Options read;
  const std::string_view check = option("check", "SONDE_CPU_CHECK");
  read.check = !check.empty() && check != "0" && check != "false";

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
  static const Options read = read_options();
  return read;
}

int limits::multiprocessors() {
  static const int count = [] {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::max(CPU_COUNT(&cores), 1) : 1;
  }();
  return count;
}

}  // namespace sonde_cpu
