#include "frontends/commands/catches.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.h"
#include "frontends/commands/words.h"

namespace sonde::commands {

namespace {

const std::map<std::string_view, Caught>& exception_events() {
  static const std::map<std::string_view, Caught> events = {
      {"raise", Caught::raised},      {"unhandled", Caught::user_unhandled},
      {"uncaught", Caught::uncaught}, {"throw", Caught::thrown},
      {"panic", Caught::panic},       {"nan", Caught::nan}};
  return events;
}

}  // namespace

std::optional<std::string> event_of(const Location& location) {
  const std::string names = location.name.empty() ? "" : " " + location.name;
  if (location.kind == Location::Kind::gpu_error) return "gpu-error";
  if (location.kind == Location::Kind::kernel_launch) return "launch" + names;
  if (location.kind == Location::Kind::signal) return "signal" + names;
  if (location.kind == Location::Kind::system_call) return "syscall" + names;
  for (const auto& [event, caught] : exception_events()) {
    if (location.kind == Location::Kind::exception && location.caught == caught)
      return std::string(event) + names;
  }
  return std::nullopt;
}

std::optional<BreakpointRequest> exception_catch(std::string_view event, std::string_view types,
                                                 std::string_view condition) {
  const auto found = exception_events().find(event);
  if (found == exception_events().end()) return std::nullopt;
  const Caught caught = found->second;
  const bool has_no_types = caught == Caught::panic || caught == Caught::nan;
  if (has_no_types && !types.empty())
    throw misuse("catch", fmt::format("`catch {}` takes no type", event));
  const bool is_python = !has_no_types && caught != Caught::thrown;
  if (!is_python && !condition.empty())
    throw misuse("catch", fmt::format("`catch {}` takes no condition", event));
  const auto is_in_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter > 127 ||
           contains("_., ", std::string(1, static_cast<char>(letter)));
  };
  if (is_python && !std::ranges::all_of(types, is_in_name)) {
    throw misuse("catch", fmt::format("'{}' is not a list of Python types", types));
  }
  const bool is_off = caught == Caught::uncaught && types == "off";
  return BreakpointRequest{.location = {.kind = Location::Kind::exception,
                                        .name = std::string(is_off ? "" : types),
                                        .caught = caught},
                           .condition = std::string(condition),
                           .enabled = !is_off};
}

}  // namespace sonde::commands
