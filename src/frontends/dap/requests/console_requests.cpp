// Expressions, and the debug console's commands.
#include <algorithm>
#include <cctype>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "frontends/dap/columns.h"
#include "frontends/dap/requests/handlers.h"
#include "frontends/dap/requests/values.h"

namespace sonde::dap {
namespace {

using commands::Console;
using commands::Outcome;

constexpr std::string_view exec_prefix = "-exec ";
constexpr std::size_t most_completions = 500;

bool is_completed_byte(unsigned char byte) {
  return std::isalnum(byte) != 0 || byte == '_' || byte >= 0x80;
}

std::optional<NumberedFrame> selected_frame(const Call& call) {
  if (call.current_stop() == nullptr) return std::nullopt;
  return call.frame_or_top();
}

std::set<std::string> names_in(Session& session, const FrameRef& frame) {
  std::set<std::string> names;
  for (Variable& variable : session.locals(frame)) names.insert(std::move(variable.name));
  for (Variable& variable : session.globals(frame)) names.insert(std::move(variable.name));
  return names;
}

bool is_variable(Session& session, const NumberedFrame& frame, const std::string& name) {
  if (names_in(session, frame.place).contains(name)) return true;
  if (frame.frame.kind != FrameKind::python) return false;
  // A name that was made in the console is not among a function's locals.
  try {
    const std::string type = session.evaluate(frame.place, name, true).type;
    return !contains(" builtin_function_or_method type _Helper Quitter ", " " + type + " ");
  } catch (const Error&) {
    return false;
  }
}

// `n`, `list(x)` and `step + 1` are expressions; `bt`, `p n` and `break f` are commands.
bool means_command(const Call& call, std::string_view line) {
  const std::string_view word = line.substr(0, line.find(' '));
  const std::string_view rest = trim(line.substr(word.size()));
  if (!std::ranges::all_of(word, is_completed_byte) || !Console::is_command(word)) return false;
  const auto frame = selected_frame(call);
  if (!frame) return true;
  // Python's `del name`, which the command for breakpoints has no use for.
  if (word == "del" && frame->frame.kind == FrameKind::python && !rest.empty() &&
      std::isdigit(static_cast<unsigned char>(rest.front())) == 0) {
    return false;
  }
  // A mistyped variable must not step or end the program.
  if (rest.empty() && word.size() == 1) return false;
  if (rest.starts_with('=') || rest.substr(0, rest.find(' ')).ends_with('=')) {
    if (rest.find_first_of("=+-*/|&<>!%^") == 0) return false;
  }
  if (!is_variable(call.session(), *frame, std::string(word))) return true;
  const std::string next(rest.substr(0, rest.find(' ')));
  return !rest.empty() && is_completed_byte(rest.front()) &&
         !contains(" and if in is not or ", " " + next + " ");
}

void note_resumed(const Call& call, const Outcome& outcome) {
  DebugSession::StepContinuation continuation;
  if (outcome.repeats > 0) {
    continuation = [&debug_session = call.debug_session, line = outcome.again,
                    left = outcome.repeats](const Stop& /*stop*/) mutable {
      return left-- > 0 && debug_session.console().execute(line).kind == Outcome::Kind::stepping;
    };
  }
  if (call.debug_session.note_running(outcome.process, std::move(continuation))) {
    call.debug_session.tell(outcome.process, "continued",
                            {{"threadId", outcome.process}, {"allThreadsContinued", true}});
  }
}

void follow(const Call& call, const Outcome& outcome, const std::optional<FrameRef>& before) {
  using enum Outcome::Kind;
  const std::optional<FrameRef> after = call.debug_session.stops().focus();
  if (outcome.kind == stepping || outcome.kind == running || outcome.kind == background) {
    // `rank 1 next` leaves the selected process where it is.
    if (call.debug_session.stops().of(outcome.process) == nullptr) note_resumed(call, outcome);
  } else if (outcome.kind == detached) {
    call.lifecycle.note_detached();
  } else if (outcome.kind == restart) {
    throw Error(ErrorCode::usage, "in an editor, the editor restarts the program",
                "Use its Restart button or command.");
  } else if (outcome.kind == quit) {
    call.lifecycle.let_go(std::nullopt);
  } else if (before && after &&
             (before->thread.thread != after->thread.thread ||
              !same_kernel_thread(before->thread, after->thread) ||
              before->index != after->index)) {
    call.debug_session.refocus(FrameRef(*after));
  }
}

Json run_command(const Call& call, std::string line) {
  DebugSession& debug_session = call.debug_session;
  if (!Console::is_command(line) && !debug_session.console().claims(line)) line.insert(0, "gdb ");
  if (const auto frame = selected_frame(call)) debug_session.select_for_console(*frame);
  const std::optional<FrameRef> before = debug_session.stops().focus();
  debug_session.take_console_text();
  const Outcome outcome = debug_session.console().execute(line);
  debug_session.breakpoints().catch_up(debug_session.session());
  follow(call, outcome, before);
  const std::string_view word = std::string_view(line).substr(0, line.find(' '));
  if (before && (word == "jump" || word == "j")) debug_session.refocus(before->thread, "goto");
  debug_session.catch_up_with_console();
  std::string text = debug_session.take_console_text();
  if (text.ends_with('\n')) text.pop_back();
  return {{"result", text}, {"variablesReference", 0}};
}

Json evaluate_expression(const Call& call, const std::string& expression, bool may_run_code) {
  const NumberedFrame frame = call.frame_or_top();
  const Value value = call.session().evaluate(frame.place, expression, may_run_code);
  call.lifecycle.flush_output();
  return describe_value(call, frame, value, "result");
}

Json run_line(const Call& call, const std::string& text) {
  const std::string_view line = trim(text);
  if (line.starts_with(exec_prefix))
    return run_command(call, std::string(trim(line.substr(exec_prefix.size()))));
  if (call.debug_session.console().claims(line)) return run_command(call, text);
  return means_command(call, line) ? run_command(call, std::string(line))
                                   : evaluate_expression(call, text, true);
}

Json evaluate(const Call& call) {
  const std::string expression = call.arguments.text("expression");
  const std::string context = call.arguments.text("context", "");
  if (context != "repl") return evaluate_expression(call, expression, context != "hover");
  // Any line may have changed a value, even one that then failed.
  const auto invalidate = [&] {
    if (call.current_stop() != nullptr) call.debug_session.invalidate_values(call.outbox);
  };
  try {
    Json body = run_line(call, expression);
    invalidate();
    return body;
  } catch (const Error&) {
    invalidate();
    throw;
  }
}

// The members of what stands before the dot or arrow that ends `text`.
std::set<std::string> members_of(Session& session, const FrameRef& frame, std::string_view text) {
  text.remove_suffix(text.ends_with('.') ? 1 : 2);
  std::size_t start = text.size();
  for (int depth = 0; start > 0; --start) {
    const char previous = text[start - 1];
    if (previous == ']') ++depth;
    if (depth == 0 && !is_completed_byte(previous) && previous != '.') {
      if (!text.substr(0, start).ends_with("->")) break;
      --start;
    }
    if (previous == '[') --depth;
  }
  std::set<std::string> names;
  const Value owner = session.evaluate(frame, std::string(text.substr(start)), false);
  if (owner.handle == 0 || owner.indexed) return names;
  for (Variable& member :
       session.children(owner.handle, 0, std::min(owner.child_count, most_completions))) {
    if (std::ranges::all_of(member.name, is_completed_byte)) names.insert(std::move(member.name));
  }
  return names;
}

Json completions(const Call& call) {
  const std::string text = call.arguments.text("text");
  const std::vector<std::string_view> rows = split(text, '\n');
  const int first_line = call.client.first_line;
  const auto row =
      static_cast<std::size_t>(call.arguments.integer("line", first_line)) - first_line;
  const std::size_t column = call.arguments.size("column") - call.client.first_column;
  const std::string_view line = row < rows.size() ? utf16_prefix(rows[row], column) : "";
  Json targets = Json::array();
  std::set<std::string> offered;
  const auto offer = [&](const std::string& word, std::size_t start, const char* type) {
    if (targets.size() == most_completions || !offered.insert(word).second) return;
    targets.push_back(
        {{"label", word}, {"type", type}, {"length", utf16_length(line.substr(start))}});
  };
  const std::size_t skipped = line.starts_with(exec_prefix) ? exec_prefix.size() : 0;
  const auto frame = selected_frame(call);
  const auto outside = std::find_if_not(line.rbegin(), line.rend(), is_completed_byte);
  const std::string_view head(line.begin(), outside.base());
  const bool member = head.ends_with('.') || head.ends_with("->");
  if (frame && skipped == 0) {
    Session& session = call.session();
    try {
      for (const std::string& name :
           member ? members_of(session, frame->place, head) : names_in(session, frame->place)) {
        if (!name.starts_with(line.substr(head.size()))) continue;
        offer(name, head.size(), member ? "field" : "variable");
      }
    } catch (const Error&) {
      // Half-typed text need not evaluate.
    }
  }
  if (frame) call.debug_session.select_for_console(*frame);
  const commands::Completions words = call.debug_session.console().complete(line.substr(skipped));
  for (const std::string& word : words.words) offer(word, skipped + words.start, "keyword");
  return {{"targets", std::move(targets)}};
}

}  // namespace

Handlers console_handlers() {
  return {
      {"evaluate", Needs::program, evaluate, {"supportsEvaluateForHovers"}},
      {"completions", Needs::program, completions, {"supportsCompletionsRequest"}},
  };
}

}  // namespace sonde::dap
