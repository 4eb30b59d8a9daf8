#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "frontends/dap/requests/handlers.h"
#include "frontends/dap/requests/values.h"

namespace sonde::dap {
namespace {

using Kind = Container::Kind;

// More than this at once freezes an editor. The rest lies behind one more entry.
constexpr std::size_t longest_list = 1000;

Json scopes(const Call& call) {
  References& references = call.references();
  const NumberedFrame frame = references.frame(call.arguments.integer("frameId"));
  Json list = Json::array();
  const auto add = [&](const char* name, Kind kind, bool expensive, const char* hint) {
    Json& scope = list.emplace_back(Json{{"name", name},
                                         {"variablesReference", references.add({kind, frame.id})},
                                         {"expensive", expensive}});
    if (hint != nullptr) scope["presentationHint"] = hint;
  };
  add("Locals", Kind::locals, false, "locals");
  if (frame.frame.kind == FrameKind::device) add("Kernel", Kind::globals, false, nullptr);
  if (frame.frame.kind == FrameKind::python) {
    add("Globals", Kind::globals, true, nullptr);
  } else {
    add("Registers", Kind::registers, true, "registers");
  }
  return {{"scopes", std::move(list)}};
}

std::vector<Variable> scope_variables(const Call& call, Kind kind, const NumberedFrame& frame) {
  Session& session = call.session();
  if (kind == Kind::registers) return session.registers(frame.place);
  std::vector<Variable> all =
      kind == Kind::locals ? session.locals(frame.place) : session.globals(frame.place);
  for (Variable& variable : all) {
    if (variable.value.expression.empty()) variable.value.expression = variable.name;
  }
  const Stop& stop = *call.debug_session.stops().of(frame.place.thread.process);
  if (kind == Kind::locals && stop.returned && call.lifecycle.entry().show_return_value &&
      frame.place.index == stop.frame.index &&
      frame.place.thread.thread == stop.frame.thread.thread &&
      same_kernel_thread(frame.place.thread, stop.frame.thread)) {
    all.insert(all.begin(), {"(returned)", *stop.returned})->value.expression.clear();
  }
  return all;
}

Json variables(const Call& call) {
  References& references = call.references();
  Container& container = references.container(call.arguments.integer("variablesReference"));
  const NumberedFrame frame = references.frame(container.frame_id);
  Json list = Json::array();
  const bool paged = container.value.indexed && container.first == 0 && call.client.pages_variables;
  if (call.arguments.text("filter", "") == (paged ? "named" : "indexed")) {
    return {{"variables", list}};
  }
  std::vector<Variable> page;
  if (container.kind != Kind::value) page = scope_variables(call, container.kind, frame);
  const std::size_t total =
      container.kind == Kind::value ? container.value.child_count : page.size();
  const std::size_t start = std::min(total, container.first + call.arguments.size("start"));
  const std::size_t asked = call.arguments.size("count");
  const std::size_t wanted = std::min(total - start, asked == 0 ? total : asked);
  const std::size_t count = std::min(wanted, longest_list);
  if (container.kind == Kind::value) {
    page = call.session().children(container.value.handle, start, count);
  } else {
    page.erase(page.begin(), page.begin() + static_cast<std::ptrdiff_t>(start));
    page.resize(count);
  }
  for (const Variable& variable : page) {
    Json& item = list.emplace_back(describe_value(call, frame, variable.value, "value"));
    item["name"] = variable.name;
    container.expressions.emplace(variable.name, variable.value.expression);
    if (variable.value.expression.empty()) {
      item["presentationHint"] = {{"attributes", Json::array({"readOnly"})}};
    } else {
      item["evaluateName"] = variable.value.expression;
    }
  }
  if (count < wanted) {
    list.push_back({{"name", "(more)"},
                    {"value", fmt::format("{} more", total - start - count)},
                    {"variablesReference",
                     references.add({container.kind, frame.id, container.value, start + count})}});
  }
  return {{"variables", std::move(list)}};
}

// An editor's rows are narrow, and would cut a scalar tensor off before its number.
std::string number_first(const Value& value) {
  const std::string& text = value.text;
  if (!value.elements || !text.starts_with("shape=() ")) return text;
  const std::size_t gap = text.find(' ', text.find("device="));
  return gap == std::string::npos ? text : text.substr(gap + 1) + " " + text.substr(0, gap);
}

Json assign(const Call& call, const NumberedFrame& frame, const std::string& target) {
  const Value value = call.session().assign(frame.place, target, call.arguments.text("value"));
  call.debug_session.invalidate_values(call.outbox);
  return describe_value(call, frame, value, "value");
}

Json set_variable(const Call& call) {
  References& references = call.references();
  Container& container = references.container(call.arguments.integer("variablesReference"));
  const std::string name = call.arguments.text("name");
  const NumberedFrame frame = references.frame(container.frame_id);
  std::string target = container.expressions[name];
  if (target.empty()) throw Error(ErrorCode::usage, name + " can't be assigned to");
  // A plain name would make a local.
  if (container.kind == Kind::globals && frame.frame.kind == FrameKind::python) {
    target = fmt::format("globals()[{}]", Json(name).dump());
    assign(call, frame, target);
    return describe_value(call, frame, call.session().evaluate(frame.place, target, true), "value");
  }
  return assign(call, frame, target);
}

Json set_expression(const Call& call) {
  return assign(call, call.frame_or_top(), call.arguments.text("expression"));
}

}  // namespace

Json describe_value(const Call& call, const NumberedFrame& frame, const Value& value,
                    const char* text_field) {
  Json described = {{text_field, number_first(value)}, {"variablesReference", 0}};
  if (!value.type.empty()) described["type"] = value.type;
  if (value.address) described["memoryReference"] = memory_reference(*value.address);
  if (value.handle != 0) {
    described["variablesReference"] = call.references().add({Kind::value, frame.id, value});
    if (value.indexed && call.client.pages_variables) {
      described["indexedVariables"] = std::min<std::size_t>(value.child_count, INT_MAX);
    }
  }
  return described;
}

Handlers variable_handlers() {
  return {
      {"scopes", Needs::program, scopes},
      {"variables", Needs::program, variables},
      {"setVariable", Needs::program, set_variable, {"supportsSetVariable"}},
      {"setExpression", Needs::program, set_expression, {"supportsSetExpression"}},
  };
}

}  // namespace sonde::dap
