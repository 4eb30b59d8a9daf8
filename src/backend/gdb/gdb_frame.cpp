#include "backend/gdb/gdb_frame.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace sonde::gdb {
namespace {

// gdb writes "(T *) 0x10" for a pointer and "(T &) @0x10: 3" for a reference.
std::string without_decoration(std::string_view text, std::string_view type) {
  if (text.starts_with('(') && (type.ends_with('*') || type.ends_with('&') ||
                                type.ends_with("const") || type.ends_with("restrict"))) {
    const std::size_t value = std::min(text.find(") 0x"), text.find(") @0x"));
    if (value != std::string_view::npos) text.remove_prefix(value + 2);
  }
  if (text.starts_with("@0x") && contains(text, ": ")) text.remove_prefix(text.find(": ") + 2);
  return std::string(text);
}

NativeValue value_of(const MiValue& object, std::string_view text) {
  NativeValue value{.type = object["type"].text};
  value.text = without_decoration(text, value.type);
  value.child_count = static_cast<std::size_t>(object["numchild"].number());
  value.indexed = value.type.ends_with(']');
  if (value.text.starts_with("0x")) value.address = parse_hex(split(value.text, ' ').front());
  if (value.address == 0U) value.child_count = 0;
  if (value.child_count > 0) value.object = object["name"].text;
  return value;
}

std::string evaluate_command(FrameView& frame, std::string_view expression) {
  return fmt::format("-data-evaluate-expression {} {}", frame.options(),
                     mi_quote(fmt::format(" {}", expression)));
}

std::string locate_command(FrameView& frame, std::string_view expression) {
  return evaluate_command(frame, fmt::format("(unsigned long)&({})", expression));
}

std::optional<Address> location_in(const Answer& answer) {
  const auto number = parse_integer(answer.fields["value"].text);
  return number > 0 ? std::optional<Address>(number) : std::nullopt;
}

[[noreturn]] void fail(const std::string& error, bool may_run_code) {
  if (contains(error, "may-call-functions is off")) {
    const char* cause = "that would call a function of the program";
    if (!may_run_code) throw WouldRunCode(cause);
    throw Error(ErrorCode::evaluation, cause,
                "Calls work in a thread's innermost frame and in frames built with -O0; on a "
                "processor with AMX they need gdb 14.");
  }
  if (contains(error, "while in a function called from GDB")) {
    throw Error(ErrorCode::evaluation, "the call crashed or was interrupted, and was abandoned",
                "Whatever it had changed or locked stays so.");
  }
  throw Error(ErrorCode::evaluation, error);
}

}  // namespace

std::string GdbFrame::create_command(std::string_view expression) {
  return fmt::format("-var-create {} {} * {}", view_.options(), backend_.new_object_name(),
                     mi_quote(fmt::format(" {}", expression)));
}

NativeValue GdbFrame::evaluate(const std::string& expression, bool may_run_code) {
  bool effects = may_have_effects(expression);
  if (assigns(expression) && !may_run_code) {
    throw WouldRunCode("that would change the program");
  }
  // Through gdb's history, so that it is evaluated once.
  const auto run = [&] {
    return view_.run({console_command("print -- " + expression, view_.options()),
                      create_command(effects ? "$" : expression),
                      locate_command(view_, effects ? "$" : expression)},
                     effects && may_run_code);
  };
  std::vector<Answer> answers = run();
  if (!effects && may_run_code && contains(answers[0].error, "may-call-functions")) {
    effects = true;  // an overloaded operator
    answers = run();
  }
  if (!answers[0].error.empty()) fail(answers[0].error, may_run_code);
  const std::string_view printed = trim(answers[0].console);
  const std::size_t equals =
      printed.find(" = ", printed.starts_with('$') ? 0 : printed.find("\n$"));
  if (equals == std::string_view::npos) return {.type = "void"};
  NativeValue value = value_of(answers[1].fields, printed.substr(equals + 3));
  value.location = location_in(answers[2]);
  const std::size_t number = printed.rfind('$', equals);
  value.in_history = printed.substr(number, equals - number);
  if (!effects) value.expression = expression;
  return value;
}

bool GdbFrame::is_true(const std::string& condition) {
  const std::string command = evaluate_command(view_, fmt::format("({}) ? 1 : 0", condition));
  Answer answer = view_.run({command}, may_have_effects(condition)).front();
  if (contains(answer.error, "may-call-functions")) answer = view_.run({command}, true).front();
  if (!answer.error.empty()) fail(answer.error, true);
  return answer.fields["value"].text != "0";
}

std::string GdbFrame::type_of(const std::string& expression) {
  const Answer answer =
      view_.run({console_command("whatis " + expression, view_.options())}, false).front();
  if (!answer.error.empty()) fail(answer.error, true);
  const std::string_view text = trim(answer.console);
  return std::string(trim(text.substr(text.rfind("type =") + std::string_view("type =").size())));
}

void GdbFrame::write(Address address, std::string_view bytes) {
  std::string command = fmt::format("-data-write-memory-bytes {} {:#x} ",
                                    backend_.thread_option(place().thread), address);
  for (const unsigned char byte : bytes) command += fmt::format("{:02x}", byte);
  const Answer answer = backend_.client().run(command);
  if (!answer.error.empty()) fail(answer.error, true);
}

// gdb writes "type = class Name : public Base {", the members, and "} *".
std::string GdbFrame::plain_type(const NativeValue& value) {
  constexpr std::string_view lead = "type = ";
  if (value.expression.empty()) return {};
  const Answer answer =
      view_.run({console_command("ptype/rmt " + value.expression, view_.options())}, false).front();
  std::string_view text = trim(answer.console);
  if (!text.starts_with(lead)) return {};
  text.remove_prefix(lead.size());
  const std::size_t body = text.find(" {\n");
  if (body == std::string_view::npos) return std::string(text);
  return fmt::format("{}{}", text.substr(0, std::min(body, text.find(" : "))),
                     text.substr(text.rfind('}') + 1));
}

std::vector<NativeValue> GdbFrame::locals() {
  const Answer listed =
      view_.run({fmt::format("-stack-list-variables {} --all-values", view_.options())}, false)
          .front();
  std::vector<MiValue> variables;
  for (const MiValue& each : listed.checked().fields["variables"].items) {
    const auto same = [&](const MiValue& other) { return other["name"].text == each["name"].text; };
    // Names such as __for_range and __PRETTY_FUNCTION__ are the compiler's.
    const bool own = each.has("arg") || !each["name"].text.starts_with("__");
    if (own && !contains(each["name"].text, "@") && std::ranges::none_of(variables, same)) {
      variables.push_back(each);
    }
  }
  std::stable_partition(variables.begin(), variables.end(),
                        [](const MiValue& each) { return each.has("arg"); });
  std::vector<std::string> commands;
  commands.reserve(variables.size());
  for (const MiValue& each : variables) commands.push_back(create_command(each["name"].text));
  for (const MiValue& each : variables)
    commands.push_back(locate_command(view_, each["name"].text));
  const std::vector<Answer> objects = view_.run(commands, false);
  std::vector<NativeValue> values;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    NativeValue& value =
        values.emplace_back(value_of(objects[i].fields, variables[i]["value"].text));
    value.name = value.expression = variables[i]["name"].text;
    value.location = location_in(objects[variables.size() + i]);
  }
  return values;
}

// gdb puts a class's members under children called "public" and "private", which have no type.
void GdbFrame::collect_members(const std::string& object, std::string_view range,
                               std::vector<MiValue>& members) {
  const Answer answer =
      view_
          .run({fmt::format("-var-list-children --all-values {} {}", mi_quote(object), range)},
               false)
          .front();
  for (const MiValue& child : answer.checked().fields["children"].items) {
    if (child.has("type")) {
      members.push_back(child);
    } else {
      collect_members(child["name"].text, {}, members);
    }
  }
}

std::vector<NativeValue> GdbFrame::children(const NativeValue& parent, std::size_t start,
                                            std::size_t count) {
  std::vector<MiValue> members;
  count = std::min(count, parent.indexed ? parent.child_count : SIZE_MAX - start);
  collect_members(parent.object, parent.indexed ? fmt::format("{} {}", start, start + count) : "",
                  members);
  if (!parent.indexed) {
    members.resize(std::min(members.size(), start + count));
    members.erase(members.begin(),
                  members.begin() + static_cast<std::ptrdiff_t>(std::min(start, members.size())));
  }
  std::vector<std::string> commands;
  commands.reserve(members.size());
  for (const MiValue& member : members) {
    commands.push_back("-var-info-path-expression " + mi_quote(member["name"].text));
  }
  const std::vector<Answer> paths = backend_.client().run_all(commands);
  std::vector<NativeValue> values;
  for (std::size_t i = 0; i < members.size(); ++i) {
    NativeValue& value = values.emplace_back(value_of(members[i], members[i]["value"].text));
    value.name = parent.indexed ? "[" + members[i]["exp"].text + "]" : members[i]["exp"].text;
    if (!parent.expression.empty()) value.expression = paths[i].fields["path_expr"].text;
  }
  return values;
}

std::optional<int> GdbFrame::watch(const std::string& expression, WatchAccess access) {
  const char* command = access == WatchAccess::write  ? "watch"
                        : access == WatchAccess::read ? "rwatch"
                                                      : "awatch";
  const std::string line = fmt::format("{} -location ({})", command, expression);
  const Answer answer = view_.run({console_command(line, view_.options())}, false).front();
  const std::optional<int> number = backend_.take_new_watchpoint();
  if (answer.error.empty()) return number;
  if (number) backend_.remove_watchpoint(*number);
  return std::nullopt;
}

std::string GdbFrame::run_command(const std::string& command) {
  return view_.run({console_command(command, view_.options())}, true).front().checked().console;
}

}  // namespace sonde::gdb
