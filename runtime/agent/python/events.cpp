#include "runtime/agent/python/events.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "runtime/agent/python/conditions.h"
#include "runtime/agent/python/source_files.h"
#include "runtime/agent/python/step.h"
#include "runtime/agent/python/watch.h"
#include "runtime/agent/python/watched_values.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

// The main module's code, until its first line has been reached.
std::atomic<Object*> entry_code = nullptr;
// A function that has started on this thread, and has had no line yet.
thread_local Object* started_code = nullptr;
// A line that was taken from its function's start, in case the interpreter reports it too.
thread_local Object* taken_code = nullptr;

bool is_main_module(Object* code, Object* globals) {
  return globals != nullptr && name_of(code) == "<module>" &&
         utf8_of(api.PyDict_GetItemString(globals, "__name__")) == "__main__";
}

// Where it has a frame to itself, its first line has been reached already, by the code around it.
bool starts_comprehension(Object* code, int line) {
  const std::string_view name = name_of(code);
  return line == field<int>(code, api.layout.code.first_line) &&
         (name.ends_with("comp>") || name.ends_with("<genexpr>"));
}

void test(const PythonBreakpoint& breakpoint, Object* code, std::vector<Hit>& hits) {
  if (breakpoint.thread != 0 && breakpoint.thread != syscall(SYS_gettid)) return;
  if (std::optional<Hit> hit = hit_of(breakpoint, code)) hits.push_back(std::move(*hit));
}

void arrive(Request&& request) {
  if (request.hits.empty() && request.changes.empty() && request.ended_step == 0 &&
      !request.at_entry)
    return;
  request.event = Event::reached;
  request.asked_to_stop = request.ended_step == own_step;
  request.may_wait = step_is_on_another_thread() && request.changes.empty();
  converse(std::move(request));
}

}  // namespace

Needs needs_of(Object* code) {
  const std::shared_ptr<const SourceFile> file = file_of(code);
  Needs needs;
  needs.exits = step_follows(code);
  needs.instructions = step_wants_instructions(code);
  needs.starts = needs.exits || step_may_enter(*file) || file->has_breakpoint_on_entry(code);
  needs.lines = needs.starts || code == entry_code || (file->is_users && watches_values());
  needs.breakpoint_lines = !file->by_line.empty();
  // Code whose body is on its first line may get no line event.
  const int first_line = field<int>(code, api.layout.code.first_line);
  needs.starts = needs.starts || file->by_line.contains(first_line);
  return needs;
}

Needs needs_at_start(Object* code, Object* globals) {
  if (name_of(code) == "<module>") {
    forget_file_of(code);
    if (current_config()->stop_on_entry && is_main_module(code, globals)) entry_code = code;
  }
  // Each use of torch.compile comes through here, before anything is compiled.
  if (name_of(code) == "catch_errors_wrapper" &&
      file_of(code)->path.ends_with("/_dynamo/convert_frame.py"))
    follow_compiler();
  return needs_of(code);
}

void on_start(Object* code, int offset) {
  started_code = code;
  taken_code = nullptr;
  if (offset < 0) return;  // such a version reports every first line
  const int line = api.PyCode_Addr2Line(code, offset);
  constexpr int is_function = 0x2;  // CO_NEWLOCALS
  if ((field<int>(code, api.layout.code.flags) & is_function) == 0) return;
  if (line > 0 && api.PyCode_Addr2Line(code, offset + 2) == line) {
    on_line(code, line);
    taken_code = code;
  }
}

bool on_line(Object* code, int line) {
  const bool taken = std::exchange(taken_code, nullptr) == code;
  if (taken && line == field<int>(code, api.layout.code.first_line)) return true;
  const KeptErrno kept;
  const std::shared_ptr<const SourceFile> file = file_of(code);
  const bool is_first = std::exchange(started_code, nullptr) == code;
  const bool breaks_on_entry = file->has_breakpoint_on_entry(code);
  Request request;
  const auto [first, last] = file->by_line.equal_range(starts_comprehension(code, line) ? 0 : line);
  for (auto each = first; each != last; ++each) test(each->second, code, request.hits);
  if (breaks_on_entry && is_first) {
    for (const PythonBreakpoint& breakpoint : file->by_name) {
      if (file->names(breakpoint, file->function_of(code))) test(breakpoint, code, request.hits);
    }
  }
  const bool compares = file->is_users && watches_values();
  if (compares) request.changes = changed_values();
  if (code == entry_code && line > 0) request.at_entry = entry_code.exchange(nullptr) != nullptr;
  const bool stepping = step_follows(code) || step_may_enter(*file);
  if (stepping) request.ended_step = step_at_line(api.PyEval_GetFrame(), *file, line);
  arrive(std::move(request));
  return first != last || breaks_on_entry || stepping || compares;
}

void on_instruction() {
  const KeptErrno kept;
  arrive({.ended_step = step_at_instruction(api.PyEval_GetFrame())});
}

}  // namespace sonde::agent::python
