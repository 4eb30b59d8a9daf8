#include "device/gpu/gpu_breakpoints.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "breakpoints/hipified.h"
#include "target/names.h"

namespace sonde {
namespace {

// Until its module is loaded, cuda-gdb gives an offset for an address.
constexpr Address lowest_loaded = Address{1} << 32U;

std::string command_for(const Location& location, const std::string& condition) {
  std::string place;
  if (location.kind == Location::Kind::line) {
    place = fmt::format("--source {} --line {}", gdb::mi_quote(location.file), location.line);
  } else if (location.kind == Location::Kind::function ||
             (location.kind == Location::Kind::kernel_launch && !location.name.empty())) {
    place = "--function " + gdb::mi_quote(location.name);
  } else {
    return {};
  }
  if (condition.empty()) return "-break-insert -f " + place;
  return fmt::format("-break-insert -f --force-condition -c {} {}", gdb::mi_quote(condition),
                     place);
}

}  // namespace

// The host's half of a hipified source is loaded before its kernels are.
const Location& GpuBreakpoints::as_compiled(const Breakpoint& breakpoint) {
  const Location& location = breakpoint.request.location;
  if (vendor_ != Vendor::rocm) return location;
  Compiled& compiled = compiled_[breakpoint.id];
  for (const ModulePtr& module : inferior_.modules().all()) {
    if (compiled.copy || !compiled.searched.insert(module).second) continue;
    if (!inferior_.user_code.may_be_users(*module)) continue;
    const std::vector<Location> copies = hipified_copies(location, *module);
    if (!copies.empty()) compiled.copy = copies.front();
  }
  return compiled.copy ? *compiled.copy : location;
}

std::string GpuBreakpoints::condition_for_gdb(BreakpointId id) const {
  const BreakpointRequest* request = table_.enabled(id);
  const std::string condition = request != nullptr ? request->condition : "";
  return gdb_.can_test(condition) && !refused_.contains({id, condition}) ? condition : "";
}

bool GpuBreakpoints::has_condition_in_gdb(BreakpointId id) const {
  return planted_.contains(id) && contains(planted_.at(id).command, " --force-condition ");
}

std::vector<BreakpointId> GpuBreakpoints::at(Address pc) const {
  std::vector<BreakpointId> ids;
  for (const auto& [id, planted] : planted_) {
    if (std::ranges::count(planted.sites, pc) > 0) ids.push_back(id);
  }
  return ids;
}

std::map<BreakpointId, std::string> GpuBreakpoints::wanted() {
  std::map<BreakpointId, std::string> commands;
  for (const Breakpoint& each : table_.listed()) {
    const Location& location = each.request.location;
    // Triton's and Numba's kernels have their lines in Python files, which are the agent's.
    if (!each.request.enabled || !may_be_native(location)) continue;
    if (!location.holds_in(inferior_.rank_mark.rank)) continue;
    std::string command = command_for(as_compiled(each), condition_for_gdb(each.id));
    if (!command.empty()) commands[each.id] = std::move(command);
  }
  return commands;
}

bool GpuBreakpoints::is_behind() {
  return !std::ranges::equal(wanted(), planted_, [](const auto& wanted, const auto& planted) {
    return wanted.first == planted.first && wanted.second == planted.second.command;
  });
}

void GpuBreakpoints::plant(gdb::Client& client) {
  const std::map<BreakpointId, std::string> commands = wanted();
  std::vector<std::string> removals;
  std::erase_if(planted_, [&](const auto& each) {
    const auto command = commands.find(each.first);
    if (command != commands.end() && command->second == each.second.command) return false;
    removals.push_back(fmt::format("-break-delete {}", each.second.number));
    return true;
  });
  client.run_all(removals);
  bool is_any_refused = false;
  for (const auto& [id, command] : commands) {
    if (planted_.contains(id)) continue;
    const gdb::Answer answer = client.run(command);
    planted_[id] = {answer.fields["bkpt"]["number"].number(), command};
    if (!answer.error.empty()) table_.set_problem(id, answer.error);
    is_any_refused = !take_news(answer.fields["bkpt"]).empty() || is_any_refused;
  }
  if (is_any_refused) plant(client);
}

std::string GpuBreakpoints::take_news(const gdb::MiValue& breakpoint) {
  const std::optional<BreakpointId> id = with_number(breakpoint["number"].number());
  if (!id) return {};
  const std::string condition = condition_for_gdb(*id);
  bool is_refused = false;
  const std::vector<Address> before = std::exchange(planted_[*id].sites, {});
  std::vector<Address>& now = planted_[*id].sites;
  for (const gdb::MiValue& place :
       breakpoint.has("locations") ? breakpoint["locations"].items : std::vector{breakpoint}) {
    const Address address = parse_hex(place["addr"].text).value_or(0);
    if (address < lowest_loaded || inferior_.modules().at(address)) continue;
    is_refused = is_refused || (place["enabled"].text == "N" && !condition.empty());
    if (place["enabled"].text != "y") continue;
    now.push_back(address);
    table_.add_site(*id, {FrameKind::device, inferior_.id, function_name(place["func"].text),
                          place["fullname"].text, place["line"].number(), address});
  }
  table_.remove_sites([&](BreakpointId each, const Site& site) {
    return each == id && site.process == inferior_.id &&
           std::ranges::count(before, site.address) > std::ranges::count(now, site.address);
  });
  if (!is_refused) return {};
  return refused_.emplace(*id, condition).first->second;
}

std::optional<BreakpointId> GpuBreakpoints::with_number(int number) const {
  for (const auto& [id, planted] : planted_) {
    if (planted.number == number && number != 0) return id;
  }
  return std::nullopt;
}

std::optional<BreakpointId> GpuBreakpoints::catching(Location::Kind kind) const {
  for (const Breakpoint& each : table_.listed()) {
    const Location& location = each.request.location;
    if (each.request.enabled && location.kind == kind && location.name.empty() &&
        location.holds_in(inferior_.rank_mark.rank)) {
      return each.id;
    }
  }
  return std::nullopt;
}

}  // namespace sonde
