// The answers to the agent's requests.
#include <fmt/core.h>

#include "agent_link/failed_import.h"
#include "breakpoints/exceptions.h"
#include "control/process.h"
#include "hangs/snapshot.h"
#include "target/permission.h"
#include "values/python.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;
using agent::Event;

constexpr auto longest_hold = 1s;

// Reading the whole memory map for each library would take time that grows with their square.
void note_libraries(Inferior& inferior, const agent::Request& request) {
  std::vector<AddressRange> code;
  for (std::size_t at = 0; at + 1 < request.new_code.size(); at += 2)
    code.push_back({request.new_code[at], request.new_code[at + 1]});
  if (code.empty()) {
    inferior.libraries_changed();
  } else {
    inferior.libraries_added(code);
  }
}

}  // namespace

// These need no gdb, and don't depend on what the process is doing.
bool Process::serve_at_any_time(AgentCall& call) {
  const agent::Request& request = call.request;
  switch (request.event) {
    case Event::python_started:
      python_.running = true;
      [[fallthrough]];
    case Event::config_wanted:
      python_stop_left_ = false;
      call.answer({.config = python_.config_for(request)});
      return true;
    case Event::python_unsupported: {
      const std::string problem = fmt::format(
          "Python {} is not supported, so its breakpoints and steps won't work; native code and "
          "kernels can still be debugged. Choose another interpreter with --python.",
          request.text);
      context_.table.note_unsupported_python(problem);
      context_.notice(problem);
      break;
    }
    case Event::notice:
      context_.notice(request.text);
      break;
    case Event::import_failed:
      if (const std::string why = explain(request.failed_import.value_or(agent::FailedImport{}));
          !why.empty()) {
        context_.notice(why);
      }
      break;
    case Event::bound:
      python_.take_bindings(request.bindings);
      break;
    case Event::returned:
      if (stepper_ && stepper_->id() == request.ended_step && inferior_.python() != nullptr) {
        const cpython::PythonValue value = inferior_.python()->describe(request.address);
        // A GPU's memory can't be read while the program runs.
        returned_ = {.text = gpu_ ? value.text : values::show(inspector_.scene(), value, {}).text,
                     .type = value.type};
      }
      break;
    case Event::job_wanted:
      call.answer({.job = excursions_.job()});
      return true;
    case Event::evaluated:
      excursions_.take_evaluation(request.evaluation);
      break;
    default:
      return false;
  }
  call.answer();
  return true;
}

void Process::serve_on_excursion(AgentCall& call) {
  if (serve_at_any_time(call)) return;
  const agent::Request& request = call.request;
  if (request.event == Event::libraries_changed) {
    note_libraries(inferior_, request);
    libraries_changed_ = true;
  }
  const bool gathered =
      request.event == Event::device && inferior_.cpu_runtime() != nullptr &&
      inferior_.cpu_runtime()->read_event(request.address).kind == CpuRuntime::EventKind::gathered;
  call.answer({.stop = gathered});
}

void Process::serve_waiting_calls() {
  while (!waiting_calls_.empty() && !stopped_) {
    AgentCall call = std::move(waiting_calls_.front());
    waiting_calls_.pop_front();
    serve(std::move(call));
  }
}

void Process::stop_at_marker(AgentCall& call) {
  expected_[call.request.thread].request = call.request;
  if (inferior_.tracer) {
    call.answer({.stop = true});
  } else if (call.request.event == Event::crashed && !can_trace_children()) {
    // The thread waits in the agent's handler until its call is dropped. gdb stays unattached.
    const agent::Request request = held_calls_.emplace_back(std::move(call)).request;
    inferior_.tracer = context_.make_tracer();
    inferior_.libraries_changed();
    take_registers(inferior_, {});
    inferior_.crashes[request.thread] = request.crash;
    present(examine_crash(request.thread, request.crash));
  } else {
    while_halted([&] { call.answer({.stop = true}); });
  }
}

void Process::serve_arrival(AgentCall call) {
  const agent::Request& request = call.request;
  const bool ends_step = stepper_ && request.ended_step == stepper_->id();
  if (stepper_ && request.may_wait && !step_is_overdue_ && hits_.may_stop(request.hits)) {
    if (held_calls_.empty()) after(longest_hold, held_timer_, &Process::give_up_waiting);
    held_calls_.push_back(std::move(call));
    return;
  }
  Stop stop{.frame = {{inferior_.id, request.thread}},
            .breakpoints = hits_.in_python(request.hits)};
  const bool at_entry = request.at_entry && std::exchange(context_.entry_pending, false);
  const bool breaks = !stop.breakpoints.empty() || request.asked_to_stop;
  if (!breaks && !ends_step && !at_entry) {
    call.answer({.config = python_.config_for(request)});
    return;
  }
  stop.reason = breaks ? StopReason::breakpoint : at_entry ? StopReason::entry : StopReason::step;
  if (ends_step) stop.returned = returned_;
  expected_[request.thread].info = StopInfo{.stop = stop, .in_python = true};
  stop_at_marker(call);
}

void Process::serve(AgentCall call) {
  if (is_on_excursion()) {
    serve_on_excursion(call);
    return;
  }
  if (stopped_) {
    waiting_calls_.push_back(std::move(call));
    return;
  }
  if (serve_at_any_time(call)) return;
  const agent::Request& request = call.request;
  switch (request.event) {
    case Event::started:
    case Event::forked:
      inferior_.agent = request.landmarks;
      python_.running = request.python_running;
      if (request.event == Event::started) plan_native_entry();
      [[fallthrough]];
    case Event::libraries_changed:
      note_libraries(inferior_, request);
      // A vendor's gdb must be there before the driver starts.
      if (request.event == Event::started && context_.vendor != Vendor::none) while_halted([] {});
      if (sites_.resolve() || (gpu() != nullptr && gpu_->is_behind()) ||
          (entry_ && !inferior_.tracer) || (stepper_ && stepper_->enters()))
        while_halted([] {});
      call.answer();
      break;
    case Event::launching:
      serve_launch(call);
      break;
    case Event::reached:
      serve_arrival(std::move(call));
      break;
    case Event::raised:
      if (std::optional<StopInfo> info = examine_raise(request, inferior_, hits_)) {
        expected_[request.thread].info = std::move(info);
        stop_at_marker(call);
      } else {
        call.answer({.config = python_.config_for(request)});
      }
      break;
    case Event::crashed:
      if (request.crash.only_in_kernel && !inferior_.thread_ref(request.thread).kernel) {
        call.answer();
        break;
      }
      [[fallthrough]];
    case Event::device:
      stop_at_marker(call);
      break;
    default:
      call.answer();
  }
}

}  // namespace sonde
