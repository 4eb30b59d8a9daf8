#include "breakpoints/watchpoints.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "inferior/openmp.h"
#include "inspect/native_values.h"

namespace sonde {
namespace {

Address return_address_of(const Stack& stack, std::size_t index) {
  return index + 1 < stack.machine.size() ? stack.machine[index + 1].registers.pc() : 0;
}

}  // namespace

int Watchpoints::require_register(const std::optional<int>& number, const std::string& expression) {
  if (number) return *number;
  throw Error(ErrorCode::unsupported, fmt::format("the processor can't watch '{}'", expression),
              "It watches four places of up to eight bytes each: delete a watchpoint, or watch "
              "one member or element.");
}

// The variables that an OpenMP worker shares are on the stack of the thread that began its region.
std::optional<Watchpoints::Home> Watchpoints::home_of(Address address, const ThreadRef& thread) {
  std::vector<ThreadRef> threads = {thread};
  const std::size_t count = stack_with_parents(inferior_, thread).frames.size();
  for (std::size_t index = 0; index < count;) {
    const FrameRef own = in_own_thread(inferior_, {thread, index});
    if (index > 0) threads.push_back(own.thread);
    index += inferior_.stack(own.thread).frames.size() - own.index;
  }
  for (const ThreadRef& each : threads) {
    const Stack& stack = inferior_.stack(each);
    for (std::size_t i = 0; i < stack.machine.size(); ++i) {
      const MachineFrame& frame = stack.machine[i];
      if (address >= frame.registers.sp() - (i == 0 ? arch::red_zone : 0) && address < frame.cfa)
        return Home{each, frame.cfa, return_address_of(stack, i)};
    }
  }
  return std::nullopt;
}

void Watchpoints::add(BreakpointId id, const BreakpointRequest& request, const FrameRef& ref) {
  const Frame shown = inferior_.stack(ref.thread).frames.at(ref.index).shown;
  if (shown.kind == FrameKind::python) return add_in_python(id, request, ref);
  const std::string& expression = request.location.name;
  Address address = 0;
  std::optional<int> number;
  std::string type;
  std::int64_t size = 0;
  if (const auto place = NativeValues(inferior_).number_in_fortran(ref, expression)) {
    address = place->first;
    number = inferior_.backend->watch_number(address, place->second, request.access);
  } else {
    const std::string in_c = NativeValues(inferior_).for_gdb(ref, expression);
    inferior_.in_frame(ref, [&](NativeFrame& frame) {
      address = frame.evaluate(fmt::format("(char*)&({})", in_c), false).address.value_or(0);
      type = frame.plain_type({.expression = in_c});
      size = parse_integer(frame.evaluate(fmt::format("sizeof({})", in_c), false).text).value_or(0);
      number = frame.watch(in_c, request.access);
    });
  }
  const int planted = require_register(number, expression);
  const Watch& watch =
      watches_[id] = {planted, home_of(address, ref.thread), {address, address + size}, type};
  if (watch.home && watch.home->return_address != 0)
    inferior_.backend->add_breakpoint(watch.home->return_address);
  table_.add_site(id, {shown.kind, inferior_.id, shown.function, shown.file, shown.line, address});
}

bool Watchpoints::any_removed() const {
  return std::ranges::any_of(watches_, [&](const auto& each) { return !table_.has(each.first); });
}

void Watchpoints::drop_removed() {
  std::erase_if(watches_, [&](const auto& each) {
    if (table_.has(each.first)) return false;
    inferior_.backend->remove_watchpoint(each.second.number);
    if (each.second.home) inferior_.backend->remove_breakpoint(each.second.home->return_address);
    return true;
  });
}

void Watchpoints::expire(BreakpointId id) {
  notifier_.notice(fmt::format("Watchpoint {} is deleted: the frame that had {} has returned.", id,
                               table_.get(id).request.location.name));
  table_.retire(id);
}

void Watchpoints::notice_return(ThreadId thread, Address pc) {
  for (const auto& [id, watch] : watches_) {
    if (watch.home && watch.home->return_address == pc && table_.has(id) &&
        watch.home->cfa == inferior_.registers(thread).general.sp()) {
      expire(id);
    }
  }
}

// An exception or a longjmp leaves a frame without returning.
bool Watchpoints::is_live(const Home& home) {
  try {
    const Stack& stack = inferior_.stack(home.thread);
    for (std::size_t i = 0; i < stack.machine.size(); ++i) {
      if (stack.machine[i].cfa == home.cfa)
        return return_address_of(stack, i) == home.return_address;
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::tracer_lost) throw;
  }
  return false;
}

std::optional<StopInfo> Watchpoints::examine(const Halt& halt, NativeHits& hits) {
  const auto found = std::ranges::find_if(
      watches_, [&](const auto& each) { return each.second.number == halt.number; });
  if (found == watches_.end() || !table_.has(found->first)) return std::nullopt;
  const BreakpointId id = found->first;
  if (found->second.is_pythons) return examine_in_python(id, found->second, halt);
  const std::string expression = table_.get(id).request.location.name;
  if (found->second.home && !is_live(*found->second.home)) {
    expire(id);
    return std::nullopt;
  }
  const ThreadRef thread = inferior_.thread_ref(halt.thread);
  if (!hits.stops(id, thread)) return std::nullopt;
  const std::string description =
      halt.old_value.empty()
          ? fmt::format("{} is {}", expression, halt.new_value)
          : fmt::format("{} changed from {} to {}", expression, halt.old_value, halt.new_value);
  return StopInfo{.stop = {StopReason::watch, FrameRef{thread}, description, {id}}};
}

}  // namespace sonde
