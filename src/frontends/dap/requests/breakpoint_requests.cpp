#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "frontends/dap/requests/handlers.h"

namespace sonde::dap {
namespace {

using Requested = Breakpoints::Requested;

// Files' groups go by their paths, which these can't be taken for.
constexpr const char* functions = "\nfunctions";
constexpr const char* instructions = "\ninstructions";
constexpr const char* data = "\ndata";
constexpr const char* exceptions = "\nexceptions";

Requested request_for(const Arguments& item, Location location) {
  return {{.location = std::move(location),
           .condition = std::string(trim(item.text("condition", ""))),
           .hit_condition = std::string(trim(item.text("hitCondition", ""))),
           .log_message = item.text("logMessage", "")}};
}

Json replace(const Call& call, const std::string& group, std::vector<Requested> requested) {
  if (call.lifecycle.entry().no_debug) {
    for (Requested& wanted : requested) wanted.refusal = "The program runs without debugging.";
  }
  return {
      {"breakpoints", call.debug_session.breakpoints().replace(call.session(), group, requested)}};
}

Json set_breakpoints(const Call& call) {
  Sources& sources = call.sources();
  const std::string file = sources.file_of(call.arguments.object("source"));
  std::vector<Requested> requested;
  for (const Arguments& item : call.arguments.objects("breakpoints")) {
    const int line = sources.from_editor(std::clamp(item.integer("line"), -1, INT_MAX - 1));
    requested.push_back(request_for(item, {.file = file, .line = line}));
    if (line < 1) requested.back().refusal = "There is no such line.";
  }
  return replace(call, file, std::move(requested));
}

Json set_function_breakpoints(const Call& call) {
  std::vector<Requested> requested;
  for (const Arguments& item : call.arguments.objects("breakpoints")) {
    const std::string name = item.text("name");
    Requested& wanted =
        requested.emplace_back(request_for(item, {Location::Kind::function, "", 0, name}));
    try {
      wanted.request.location = parse_location(name);
    } catch (const Error& error) {
      wanted.refusal = error.what();
    }
  }
  return replace(call, functions, std::move(requested));
}

Json set_instruction_breakpoints(const Call& call) {
  std::vector<Requested> requested;
  for (const Arguments& item : call.arguments.objects("breakpoints")) {
    requested.push_back(request_for(
        item, {.kind = Location::Kind::address, .address = item.address("instructionReference")}));
  }
  return replace(call, instructions, std::move(requested));
}

// A dataId is "FRAME-ID EXPRESSION". The frame is looked up only when the watchpoint is new.
Json data_breakpoint_info(const Call& call) {
  References& references = call.references();
  std::string expression = call.arguments.text("name");
  int frame_id = 0;
  if (const int reference = call.arguments.integer("variablesReference", 0); reference != 0) {
    Container& container = references.container(reference);
    expression = container.expressions[expression];
    frame_id = container.frame_id;
  } else {
    frame_id = call.frame_or_top().id;
  }
  if (references.frame(frame_id).frame.kind == FrameKind::python) {
    return {{"dataId", nullptr}, {"description", "Only C, C++ and kernel data can be watched."}};
  }
  if (expression.empty()) return {{"dataId", nullptr}, {"description", "It has no address."}};
  return {{"dataId", fmt::format("{} {}", frame_id, expression)},
          {"description", expression},
          {"accessTypes", {"write", "read", "readWrite"}},
          {"canPersist", false}};
}

Json set_data_breakpoints(const Call& call) {
  std::vector<Requested> requested;
  for (const Arguments& item : call.arguments.objects("breakpoints")) {
    const std::string id = item.text("dataId");
    const std::size_t space = id.find(' ');
    const auto frame_id = parse_integer(id.substr(0, space));
    Requested& wanted = requested.emplace_back(
        request_for(item, {.kind = Location::Kind::watch, .name = id.substr(space + 1)}));
    const std::string access = item.text("accessType", "write");
    wanted.request.access = access == "write"  ? WatchAccess::write
                            : access == "read" ? WatchAccess::read
                                               : WatchAccess::any;
    try {
      wanted.frame = call.references().frame(static_cast<int>(frame_id.value_or(0))).place;
    } catch (const Error&) {
      wanted.refusal = "Its frame is gone. Set it again from the variable.";
    }
  }
  return replace(call, data, std::move(requested));
}

struct Filter {
  std::string_view id;
  const char* label;
  const char* description;
  std::optional<Caught> caught;  // none for a kernel's launch
};

constexpr std::array filters = {
    Filter{"raised", "Raised Exceptions", "Stop wherever Python raises", Caught::raised},
    Filter{"userUnhandled", "User Uncaught Exceptions",
           "Stop when a Python exception leaves your code", Caught::user_unhandled},
    Filter{"uncaught", "Uncaught Exceptions", "Stop at a Python exception that nothing handles",
           Caught::uncaught},
    Filter{"thrown", "C++ Exceptions", "Stop wherever C++ throws", Caught::thrown},
    Filter{"panic", "Rust Panics", "Stop wherever Rust panics", Caught::panic},
    Filter{"nan", "NaN in PyTorch", "Stop at the first operator that makes a NaN or an infinity",
           Caught::nan},
    Filter{"launch", "Kernel Launches", "Stop at the entry of every kernel", std::nullopt},
};

Requested request_for_filter(const std::string& id, const std::string& names) {
  const auto* filter = std::ranges::find(filters, id, &Filter::id);
  if (filter == filters.end()) throw Error(ErrorCode::usage, "there is no filter called " + id);
  Requested wanted;
  Location& location = wanted.request.location;
  location.kind = filter->caught ? Location::Kind::exception : Location::Kind::kernel_launch;
  location.name = trim(names);
  if (filter->caught) location.caught = *filter->caught;
  return wanted;
}

Json set_exception_breakpoints(const Call& call) {
  // Some editors begin each session with the default filters, whatever the user has chosen.
  if (call.child && !call.child->configured) return {};
  std::vector<Requested> requested;
  bool uncaught = false;
  const auto add = [&](const std::string& id, const std::string& names) {
    requested.push_back(request_for_filter(id, names));
    uncaught = uncaught || id == "uncaught";
  };
  for (const std::string& id : call.arguments.texts("filters")) add(id, "");
  for (const Arguments& item : call.arguments.objects("filterOptions")) {
    add(item.text("filterId"), item.text("condition", ""));
  }
  // The session stops at these unless a disabled breakpoint says otherwise.
  if (!uncaught) requested.emplace_back(request_for_filter("uncaught", "")).request.enabled = false;
  Json body = replace(call, exceptions, std::move(requested));
  if (!uncaught) body["breakpoints"].erase(body["breakpoints"].size() - 1);
  return body;
}

}  // namespace

Json exception_filters() {
  Json list = Json::array();
  for (const Filter& filter : filters) {
    list.push_back(
        {{"filter", filter.id},
         {"label", filter.label},
         {"description", filter.description},
         {"default", filter.caught == Caught::uncaught},
         {"supportsCondition", filter.caught != Caught::panic && filter.caught != Caught::nan},
         {"conditionDescription",
          filter.caught ? "Only these types, with commas between" : "Only this kernel"}});
  }
  return list;
}

Handlers breakpoint_handlers() {
  return {
      {"setBreakpoints",
       Needs::session,
       set_breakpoints,
       {"supportsConditionalBreakpoints", "supportsHitConditionalBreakpoints",
        "supportsLogPoints"}},
      {"setFunctionBreakpoints",
       Needs::session,
       set_function_breakpoints,
       {"supportsFunctionBreakpoints"}},
      {"setInstructionBreakpoints",
       Needs::session,
       set_instruction_breakpoints,
       {"supportsInstructionBreakpoints"}},
      {"dataBreakpointInfo", Needs::program, data_breakpoint_info},
      {"setDataBreakpoints", Needs::session, set_data_breakpoints, {"supportsDataBreakpoints"}},
      {"setExceptionBreakpoints",
       Needs::session,
       set_exception_breakpoints,
       {"supportsExceptionFilterOptions"}},
  };
}

}  // namespace sonde::dap
