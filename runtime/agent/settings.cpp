#include "runtime/agent/settings.h"

#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "runtime/agent/protocol.h"
#include "runtime/agent/support.h"

namespace sonde::agent {
namespace {

std::atomic<bool> options_asked_for = false;

// Not getenv and unsetenv: bash has its own, which don't work before its main.
char** find_entry(std::string_view name) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with(name) && text.substr(name.size()).starts_with('=')) return entry;
  }
  return nullptr;
}

void remove_entry(char** entry) {
  for (; *entry != nullptr; ++entry) entry[0] = entry[1];
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

// The agent comes first in the list, and a colon follows only if the user had set the variable.
void restore_preload(Settings& settings) {
  char** entry = find_entry("LD_PRELOAD");
  if (entry == nullptr) return;
  char* list = std::strchr(*entry, '=') + 1;
  const char* colon = std::strchr(list, ':');
  settings.agent_path.assign(list, colon != nullptr ? colon - list : std::strlen(list));
  if (colon == nullptr) {
    remove_entry(entry);
  } else {
    *entry = strdup((std::string("LD_PRELOAD=") + (colon + 1)).c_str());
  }
}

}  // namespace

const char* Settings::option(std::string_view name) const {
  for (const auto& [key, value] : options) {
    if (key == name) return value.c_str();
  }
  return nullptr;
}

const Settings& settings() {
  return the<Settings>();
}

void take_settings_from_environment() {
  char** entry = find_entry(settings_variable);
  if (entry == nullptr) return;
  auto& settings = the<Settings>();
  settings.entry = *entry;
  remove_entry(entry);
  restore_preload(settings);

  std::string_view text = settings.entry;
  take_until(text, '=');
  settings.sonde = static_cast<int>(std::strtol(take_until(text, ':').data(), nullptr, 10));
  settings.socket = take_until(text, ':');
  while (!text.empty()) {
    std::string_view value = take_until(text, ',');
    const std::string_view name = take_until(value, '=');
    settings.options.emplace_back(name, value);
  }
}

bool has_cpu_device() {
  return options_asked_for;
}

SONDE_EXPORT const char* sonde_agent_option(const char* name) {
  options_asked_for = true;
  return settings().option(name);
}

}  // namespace sonde::agent
