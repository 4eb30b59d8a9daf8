// What a stopped thread does when Sonde sends it into the trampoline. The other threads are frozen,
// unless this one blocks.
#include "runtime/agent/python/jobs.h"

#include <optional>
#include <utility>
#include <vector>

#include "runtime/agent/link.h"
#include "runtime/agent/python/api.h"
#include "runtime/agent/python/cancelling.h"
#include "runtime/agent/python/helper.h"
#include "runtime/agent/python/python.h"
#include "runtime/agent/python/threads.h"
#include "runtime/agent/python/watch.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

struct Evaluated {
  std::vector<Ref> objects;
};

// The interpreter would hand the GIL to the thread that asked for it, and wait for ever. That
// thread asks again when it next runs.
void forget_gil_request() {
  const cpython::Layout& layout = api.layout;
  ThreadState* thread = api.PyThreadState_Get();
  if (cpython::present(layout.thread.eval_breaker)) {
    field<std::uint64_t>(thread, layout.thread.eval_breaker) &= ~layout.thread.gil_drop_request_bit;
  } else if (cpython::present(layout.interpreter.gil_drop_request)) {
    field<int>(api.PyInterpreterState_Get(), layout.interpreter.gil_drop_request) = 0;
  } else if (cpython::present(layout.runtime.gil_drop_request)) {
    field<int>(api.runtime, layout.runtime.gil_drop_request) = 0;
  }
}

void* fetch_config(void* /*unused*/) {
  if (api.Py_IsInitialized() == 0) return nullptr;
  const HeldGil gil;
  // A tracer has the configuration applied here, with the other threads frozen.
  pass_safepoint();
  converse({.event = Event::config_wanted});
  return nullptr;
}

Evaluation evaluate(const Job& job) {
  Object* frame = find_frame(job.pthread, job.depth);
  if (frame == nullptr)
    return {.failed = true, .text = "that frame has ended, or is another interpreter's"};
  const Cancellable cancellable;
  if (job.kind != Job::Kind::evaluate) {
    const char* reader = job.kind == Job::Kind::list_tasks ? "tasks_of" : "source_of";
    const Ref text = call_helper(reader, api.Py_BuildValue("(O)", frame));
    return {.failed = !text, .text = bytes_of(text.get())};
  }
  const Ref outcome =
      call_helper("evaluate", api.Py_BuildValue("(ON)", frame, new_bytes(job.source)));
  const std::vector<Object*> parts = items_of(outcome.get());
  if (parts.empty()) return {.failed = true, .text = "the evaluation was interrupted"};
  the<Evaluated>().objects.push_back(Ref::to(parts[3]));
  return {.failed = api.PyObject_IsTrue(parts[0]) != 0,
          .text = bytes_of(parts[1]),
          .type = bytes_of(parts[2]),
          .object = reinterpret_cast<std::uint64_t>(parts[3])};
}

}  // namespace

void release_evaluated_objects() {
  std::exchange(the<Evaluated>().objects, {});
}

void abandon_evaluated_objects() {
  for (Ref& object : std::exchange(the<Evaluated>().objects, {})) object.release();
}

void run_job() {
  const Reply reply = ask({.event = Event::job_wanted});
  // The configuration that comes of a dismissal is empty.
  const std::optional<Job> job = reply.dismissed ? Job{Job::Kind::fetch_config_later} : reply.job;
  if (!job || !is_running()) return;
  if (job->kind == Job::Kind::fetch_config_later) {
    run_detached(fetch_config);
    return;
  }
  const bool must_be_attached = job->kind == Job::Kind::fetch_config_if_attached;
  // While the interpreter ends, finalizers still run, but a thread that asks for the GIL is ended.
  if ((must_be_attached || api.Py_IsInitialized() == 0) && !holds_gil()) return;
  const HeldGil gil;
  forget_gil_request();
  const Unobserved unobserved;
  if (must_be_attached || job->kind == Job::Kind::fetch_config) {
    converse({.event = Event::config_wanted});
  } else {
    ask({.event = Event::evaluated, .evaluation = evaluate(*job)});
  }
}

}  // namespace sonde::agent::python
