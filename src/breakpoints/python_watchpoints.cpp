// Watchpoints that are set in a Python frame. An array's element and a reference count stay in one
// place, so the processor watches them. The agent compares any other value at each line.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "breakpoints/system_events.h"
#include "breakpoints/watchpoints.h"

namespace sonde {
namespace {

struct WatchedNumber {
  Address address = 0;
  std::string type;  // in C
  std::size_t size = sizeof(int);
};

std::optional<std::string> counted_object_in(std::string_view expression) {
  if (!starts_with_one_of(expression, {"refcount(", "getrefcount(", "sys.getrefcount("}) ||
      !expression.ends_with(')'))
    return std::nullopt;
  const std::size_t open = expression.find('(');
  return std::string(trim(expression.substr(open + 1, expression.size() - open - 2)));
}

WatchedNumber reference_count_of(Inferior& inferior, const FrameRef& frame,
                                 const std::string& name) {
  constexpr std::uint32_t least_immortal = 1U << 29U;
  cpython::Interpreter& python = *inferior.python();
  const auto found =
      python.look_up(inferior.stack(frame.thread).frames.at(frame.index).python.value(), name);
  if (!found || found->object == 0) {
    throw Error(ErrorCode::evaluation,
                fmt::format("{} names no object that is stored anywhere", name),
                "Give a variable, an attribute or an item.");
  }
  const auto is_free_threaded = [](const ModulePtr& module) {
    return UserCode::glue_of(*module) == "CPython" && module->exported("_Py_DecRefShared");
  };
  if (std::ranges::any_of(inferior.modules().all(), is_free_threaded)) {
    throw Error(ErrorCode::unsupported, "a free-threaded Python splits a reference count in two",
                "Watch it in a build that has the GIL.");
  }
  if (inferior.memory.read<std::uint32_t>(found->object) >= least_immortal)
    throw Error(ErrorCode::evaluation,
                fmt::format("{} is immortal, so its count means nothing", name));
  return {found->object, "int"};
}

std::optional<WatchedNumber> element_of_array(Inspector& inspector, const FrameRef& frame,
                                              const std::string& expression) {
  static const std::map<std::string, std::string> c_types = {
      {"float32", "float"},       {"float64", "double"},       {"int16", "short"},
      {"int32", "int"},           {"int64", "long"},           {"uint16", "unsigned short"},
      {"uint32", "unsigned"},     {"uint64", "unsigned long"}, {"int8", "signed char"},
      {"uint8", "unsigned char"}, {"bool", "unsigned char"}};
  if (!expression.ends_with(']')) return std::nullopt;
  try {
    if (!inspector.evaluate(frame, expression.substr(0, expression.rfind('[')), false).elements)
      return std::nullopt;
    const std::optional<Elements> element = inspector.evaluate(frame, expression, false).elements;
    if (element && element->shape.empty() && c_types.contains(element->type))
      return WatchedNumber{element->start, c_types.at(element->type), element->size};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::evaluation) throw;
  }
  return std::nullopt;
}

// Python can't run at an arbitrary instruction, so the condition is "EXPRESSION SIGN NUMBER", or
// the test for a NaN.
bool comparison_holds(std::string_view condition, const std::string& expression, double value) {
  if (condition.empty()) return true;
  const std::string_view rest =
      condition.starts_with(expression) ? trim(condition.substr(expression.size())) : "";
  const std::string_view sign = rest.substr(0, rest.find_first_not_of("<>=!"));
  const std::string operand(trim(rest.substr(sign.size())));
  char* end = nullptr;
  const double other = operand == expression ? value : std::strtod(operand.c_str(), &end);
  const std::map<std::string_view, bool> outcomes = {
      {"<", value < other},   {"<=", value <= other}, {">", value > other},
      {">=", value >= other}, {"==", value == other}, {"!=", value != other}};
  if (outcomes.contains(sign) && !operand.empty() && (end == nullptr || *end == '\0'))
    return outcomes.at(sign);
  throw Error(ErrorCode::evaluation,
              "this watchpoint's condition can only compare it with a number",
              fmt::format("For example `{0} < 0`, or `{0} != {0}` for a NaN.", expression));
}

// gdb writes a byte as "65 'A'", and a NaN with its bits.
std::string plain_number(const std::string& text) {
  return contains(text, "nan") ? "nan" : text.substr(0, text.find(' '));
}

}  // namespace

void Watchpoints::follow_array(Watch& watch, const FrameRef& frame, const std::string& element) {
  const std::string array = element.substr(0, element.rfind('['));
  try {
    const Value slot = inspector_.evaluate(frame, fmt::format("$array_lifetime({})", array), true);
    watch.owner_slot = static_cast<Address>(parse_integer(slot.text).value_or(0));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::evaluation) throw;
  }
  if (watch.owner_slot != 0) {
    watch.owner = inferior_.memory.read<Address>(watch.owner_slot);
  } else {
    notifier_.notice(fmt::format(
        "Sonde can't ask Python here when {} is freed, so the watchpoint stays on its memory.",
        array));
  }
}

void Watchpoints::add_in_python(BreakpointId id, const BreakpointRequest& request,
                                const FrameRef& frame) {
  const Frame shown = inferior_.stack(frame.thread).frames.at(frame.index).shown;
  const std::string& expression = request.location.name;
  const std::optional<std::string> counted = counted_object_in(expression);
  std::optional<WatchedNumber> number = counted ? reference_count_of(inferior_, frame, *counted)
                                                : element_of_array(inspector_, frame, expression);
  // An array on a GPU is not in the host's memory.
  if (number && inferior_.gpu_memory != nullptr && !counted) number.reset();
  if (number) {
    comparison_holds(request.condition, expression, 0);
    Watch watch{.bytes = {number->address, number->address + number->size},
                .type = number->type,
                .is_pythons = true,
                .is_reference_count = counted.has_value()};
    if (!counted) follow_array(watch, frame, expression);
    watch.number = require_register(
        inferior_.backend->watch_number(number->address, number->type, request.access), expression);
    watches_[id] = watch;
  } else if (request.access == WatchAccess::write) {
    inspector_.evaluate(frame, fmt::format("$watch({} {})", id, expression), true);
  } else {
    throw Error(ErrorCode::unsupported, fmt::format("reads of {} can't be watched", expression),
                "In Python, only those of an array's element can. `watch` stops when it changes.");
  }
  table_.add_site(id, {shown.kind, inferior_.id, shown.function, shown.file, shown.line,
                       number ? number->address : 0});
  table_.touch();
}

std::optional<StopInfo> Watchpoints::examine_in_python(BreakpointId id, const Watch& watch,
                                                       const Halt& halt) {
  const std::string expression = table_.get(id).request.location.name;
  if (watch.owner_slot != 0 &&
      inferior_.memory.try_read<Address>(watch.owner_slot) != watch.owner) {
    notifier_.notice(fmt::format("Watchpoint {} is deleted: the array that had {} has been freed.",
                                 id, expression));
    table_.retire(id);
    return std::nullopt;
  }
  if (is_in_agent(inferior_, halt.thread)) return std::nullopt;
  const std::string value = plain_number(halt.new_value);
  std::string description = halt.old_value.empty()
                                ? fmt::format("{} is {}", expression, value)
                                : fmt::format("{} changed from {} to {}", expression,
                                              plain_number(halt.old_value), value);
  const auto holds = [&](const std::string& condition) {
    return comparison_holds(condition, expression, std::strtod(value.c_str(), nullptr));
  };
  const bool stops = policy_.stops(id, {holds, [](const std::string& message) { return message; }});
  if (watch.is_reference_count && value == "0") {
    notifier_.notice(fmt::format("Watchpoint {} is deleted: the object is being freed.", id));
    table_.retire(id);
  }
  if (!stops) return std::nullopt;
  return StopInfo{
      .stop = {StopReason::watch, FrameRef{inferior_.thread_ref(halt.thread)}, description, {id}}};
}

std::optional<StopInfo> Watchpoints::examine(const agent::Request& request) {
  StopInfo info{.stop = {StopReason::watch, {{inferior_.id, request.thread}}}, .in_python = true};
  for (const agent::Change& change : request.changes) {
    if (!table_.has(change.watch)) continue;
    if (change.is_gone) {
      notifier_.notice(
          fmt::format("Watchpoint {} is deleted: {}.", change.watch, change.description));
      table_.retire(change.watch);
    } else if (!policy_.stopping({{change.watch, change.description, change.error}}).empty()) {
      info.stop.description += (info.stop.breakpoints.empty() ? "" : "\n  ") + change.description;
      info.stop.breakpoints.push_back(change.watch);
    }
  }
  if (info.stop.breakpoints.empty()) return std::nullopt;
  for (const BreakpointId id : policy_.stopping(request.hits)) info.stop.breakpoints.push_back(id);
  return info;
}

}  // namespace sonde
