#include "runtime/agent/python/watch.h"

#include <atomic>
#include <new>

#include "runtime/agent/link.h"
#include "runtime/agent/python/api.h"
#include "runtime/agent/python/event_source.h"
#include "runtime/agent/python/exceptions.h"
#include "runtime/agent/python/interpreters.h"
#include "runtime/agent/python/jobs.h"
#include "runtime/agent/python/python.h"
#include "runtime/agent/python/source_files.h"
#include "runtime/agent/python/step.h"
#include "runtime/agent/python/watched_values.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

struct Followed {
  std::shared_ptr<const TracingConfig> config = std::make_shared<TracingConfig>();
  // Applying a configuration runs Python, so another thread can take the GIL halfway through. Until
  // this is `config` too, any thread that is given that configuration applies it as well.
  std::shared_ptr<const TracingConfig> in_force = config;
};

std::atomic<std::uint64_t> epoch = 1;
std::atomic<bool> disowned = false;

Reply ask_without_the_gil(Request request) {
  ThreadState* thread = api.PyEval_SaveThread();
  Reply reply = ask(std::move(request));
  api.PyEval_RestoreThread(thread);
  return reply;
}

std::uint64_t generation_in_force() {
  const std::scoped_lock lock(table_lock());
  return the<Followed>().in_force->generation;
}

}  // namespace

std::mutex& table_lock() {
  return the<std::mutex>();
}

void disown_config() {
  disowned = true;
}

void after_fork() {
  new (&table_lock()) std::mutex;
}

std::shared_ptr<const TracingConfig> current_config() {
  const std::scoped_lock lock(table_lock());
  return the<Followed>().config;
}

std::uint64_t watch_epoch() {
  return epoch.load(std::memory_order_relaxed);
}

void converse(Request request) {
  const std::uint64_t generation = request.generation = disowned ? 0 : generation_in_force();
  Reply reply =
      request.may_wait ? ask_without_the_gil(std::move(request)) : ask(std::move(request));
  if (reply.stop) {
    stop_in_debugger();
    release_evaluated_objects();
    reply = ask({.event = Event::config_wanted, .generation = generation});
  }
  if (reply.dismissed) reply.config = TracingConfig{.generation = UINT64_MAX};
  if (reply.config) follow(std::move(*reply.config));
}

void follow(TracingConfig config) {
  const auto next = std::make_shared<const TracingConfig>(std::move(config));
  std::shared_ptr<const TracingConfig> previous;
  const bool is_first = disowned.exchange(false);
  {
    const std::scoped_lock lock(table_lock());
    Followed& followed = the<Followed>();
    const bool is_old = next->generation < followed.config->generation ||
                        next->generation == followed.in_force->generation;
    if (is_old && !is_first) return;
    previous = std::exchange(followed.config, next);
    if (previous != followed.in_force) previous = nullptr;
  }
  const Unobserved unobserved;
  begin_step(next->step);
  if (is_first || !previous || next->breakpoints != previous->breakpoints) bind_breakpoints();
  follow_catches();
  follow_watches();
  watch_again();
  const std::scoped_lock lock(table_lock());
  if (the<Followed>().config->generation == next->generation)
    the<Followed>().in_force = the<Followed>().config;
}

void watch_again() {
  ++epoch;
  catch_up();
  if (has_monitoring()) call_in_other_interpreters(catch_up);
}

void catch_up() {
  if (std::exchange(this_interpreter().watched_epoch, epoch) == epoch) return;
  const Unobserved unobserved;
  const std::shared_ptr<const TracingConfig> config = current_config();
  const bool wanted = !config->breakpoints.empty() || config->stop_on_entry || step_in_progress() ||
                      wants_raises() || watches_values();
  (has_monitoring() ? watch_by_monitoring : watch_by_tracing)(wanted);
}

void abandon_config() {
  abandon_step();
  abandon_evaluated_objects();
  abandon_tracing();
  abandon_interpreters();
  const std::scoped_lock lock(table_lock());
  the<Followed>() = {};
}

}  // namespace sonde::agent::python
