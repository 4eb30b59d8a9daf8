// The run control that only a process which Sonde did not start needs.
#include "base/error.h"
#include "control/process.h"
#include "target/permission.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;

constexpr auto time_between_tries = 100ms;

}  // namespace

void Process::start_attached(bool after_exec, bool wants_stop) {
  attachment_ = std::make_unique<Attachment>(context_, inferior_, excursions_, python_);
  python_.before_running = [this] { attachment_->load_agent(); };
  try {
    attach();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::tracer_lost) attachment_->mend_after_lost_tracer();
    if (error.code() != ErrorCode::attach_denied) throw;
    throw explain_refusal(trace_facts(inferior_.id), error.cause());
  }
  attachment_->watch_tracer();
  if (after_exec) attachment_->run_to_entry();
  // With the agent, a thread that is running Python can be stopped where Python can be evaluated.
  if (attachment_->is_running_python()) attachment_->load_agent();
  pause_wanted_ = wants_stop;
  handle({});
}

void Process::bring_agent() {
  if (!attachment_ || attachment_->load_agent()) return;
  after(time_between_tries, agent_timer_, &Process::retry_agent);
}

void Process::retry_agent() {
  if (!stopped_ && inferior_.tracer) while_halted([] {});
}

}  // namespace sonde
