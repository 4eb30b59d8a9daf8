#include "breakpoints/exceptions.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "breakpoints/cython_raises.h"
#include "runtime/agent/paths.h"
#include "target/procfs.h"
#include "target/workspace.h"
#include "values/object.h"
#include "values/thrown.h"
#include "values/type_names.h"

namespace sonde {
namespace {

using Moment = agent::PythonCatch::Moment;

std::optional<Moment> moment_of(const Location& location) {
  if (location.kind != Location::Kind::exception) return std::nullopt;
  switch (location.caught) {
    case Caught::raised:
      return Moment::raised;
    case Caught::user_unhandled:
      return Moment::user_unhandled;
    case Caught::uncaught:
      return Moment::uncaught;
    case Caught::nan:
      return Moment::nan;
    default:
      return std::nullopt;
  }
}

// What throws on its caller's behalf.
bool is_throwing_machinery(std::string_view glue, std::string_view function) {
  return glue == "Sonde" || glue == "the C++ library" || function.starts_with("std::") ||
         function.starts_with("c10::detail::");
}

// The user's innermost line, or else the function of the library that threw.
std::string place_of_throw(const agent::Throw& thrown, Inferior& inferior) {
  std::string in_library;
  for (const Address after_call : thrown.callers) {
    const ModulePtr module = inferior.modules().at(after_call);
    if (!module || UserCode::glue_of(*module) == "CPython") break;
    if (is_throwing_machinery(UserCode::glue_of(*module), {})) continue;
    for (const Scope& scope : module->scopes_at(after_call - 1)) {
      if (inferior.user_code.is_users(*module, scope)) {
        return fmt::format(" in {} ({}:{})", scope.name, base_name(scope.file), scope.line);
      }
      if (in_library.empty() && !is_throwing_machinery({}, scope.name)) {
        in_library = fmt::format(" in {} ({})", scope.name.empty() ? "??" : scope.name,
                                 base_name(module->path()));
      }
    }
  }
  return in_library;
}

std::string with_throws(const agent::Request& request, Inferior& inferior) {
  std::string text = request.text;
  for (auto thrown = request.throws.rbegin(); thrown != request.throws.rend(); ++thrown) {
    const std::string type =
        values::short_type_name(values::type_info_name(inferior.memory, thrown->type_info));
    const bool is_outermost = thrown + 1 == request.throws.rend() &&
                              !contains(text.substr(0, thrown->text_offset), "\n  ");
    text.insert(std::min(thrown->text_offset, text.size()),
                fmt::format("\n{}thrown as {}{}", is_outermost ? "  " : "    ", type,
                            place_of_throw(*thrown, inferior)));
  }
  return text;
}

}  // namespace

bool is_for_backward(const Breakpoint& breakpoint) {
  return breakpoint.request.enabled && std::ranges::any_of(breakpoint.sites, [](const Site& site) {
           return site.kind != FrameKind::python && agent::names_backward(site.function);
         });
}

std::vector<agent::PythonCatch> python_catches(const BreakpointTable& table,
                                               const Inferior& inferior) {
  std::vector<agent::PythonCatch> catches;
  bool by_default = true;
  for (const Breakpoint& breakpoint : table.listed()) {
    const BreakpointRequest& request = breakpoint.request;
    const std::optional<Moment> moment = moment_of(request.location);
    by_default = by_default && moment != Moment::uncaught;
    if (!moment || !request.enabled || !request.location.holds_in(inferior.rank_mark.rank))
      continue;
    catches.push_back({breakpoint.id, *moment, request.location.name, request.condition,
                       !inferior.user_code.just_my_code()});
  }
  if (std::ranges::any_of(table.listed(), is_for_backward))
    catches.push_back({.moment = Moment::backward});
  if (by_default) catches.push_back({.moment = Moment::uncaught});
  return catches;
}

std::vector<StackFrame> unwound_frames(const agent::Request& request, Inferior& inferior,
                                       int exception) {
  const std::string folder = procfs::working_folder(inferior.id);
  std::vector<StackFrame> frames;
  for (const agent::UnwoundFrame& each : request.unwound) {
    if (each.exception != exception) continue;
    const int depth =
        agent::UnwoundFrame::first_depth - static_cast<int>(&each - request.unwound.data());
    const std::string file = each.file.starts_with('<')
                                 ? each.file
                                 : script_in_workspace(absolute_path(each.file, folder));
    frames.push_back({.shown = {.kind = FrameKind::python,
                                .function = each.function,
                                .file = file,
                                .line = each.line,
                                .glue = std::string(inferior.user_code.glue_of_python(file))},
                      .is_users = inferior.user_code.is_users_python(file),
                      .python = {{.address = each.address,
                                  .function = each.function,
                                  .file = each.file,
                                  .line = each.line,
                                  .depth = depth}}});
  }
  return frames;
}

std::optional<StopInfo> examine_raise(const agent::Request& request, Inferior& inferior,
                                      BreakpointPolicy& policy) {
  const std::vector<BreakpointId> stopping = policy.stopping(request.hits);
  if (stopping.empty() && std::ranges::count(request.hits, 0, &agent::Hit::breakpoint) == 0) {
    return std::nullopt;
  }
  std::vector<StopInfo::Exception> chain;
  for (const std::string& text : request.exceptions)
    chain.push_back({text, unwound_frames(request, inferior, static_cast<int>(chain.size()))});
  return StopInfo{.stop = {StopReason::exception,
                           {{inferior.id, request.thread}},
                           with_throws(request, inferior),
                           stopping},
                  .in_python = true,
                  .unwound = unwound_frames(request, inferior, -1),
                  .exceptions = std::move(chain)};
}

std::vector<Address> throwing_entries(const Location& location, Module& module) {
  if (location.caught == Caught::raised) return cython_raise_sites(module);
  std::vector<Address> entries;
  if (moment_of(location) || module.file() == nullptr) return entries;
  const std::string_view name = location.caught == Caught::thrown ? "__cxa_throw" : "rust_panic";
  for (const Symbol& symbol : module.file()->functions_containing(name)) {
    const bool is_mangled = symbol.name.starts_with("_R") && symbol.name.ends_with(name);
    if (is_mangled || split(symbol.name, '@').front() == name)
      entries.push_back(module.loaded(symbol.address));
  }
  return entries;
}

std::optional<std::string> describe_throw(const Location& location, Inferior& inferior,
                                          ThreadId thread) {
  if (location.caught == Caught::panic) return "a Rust panic";
  const Registers& registers = inferior.registers(thread).general;
  const values::Thrown thrown =
      values::read_thrown(inferior.memory, registers.argument(0), registers.argument(1));
  const auto is_named = [&](std::string_view wanted) {
    return std::ranges::any_of(thrown.types, [&](const std::string& type) {
      return type == trim(wanted) || type.ends_with("::" + std::string(trim(wanted)));
    });
  };
  if (!location.name.empty() && std::ranges::none_of(split(location.name, ','), is_named))
    return std::nullopt;
  return thrown.types.front() + (thrown.message.empty() ? "" : ": " + thrown.message);
}

}  // namespace sonde
