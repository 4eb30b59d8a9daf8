// What a stopped thread does when Sonde sends it into the trampoline. The other threads are frozen,
// unless this one blocks.
#include "runtime/agent/python/jobs.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "runtime/agent/link.h"
#include "runtime/agent/python/api.h"
#include "runtime/agent/python/helper.h"
#include "runtime/agent/python/python.h"
#include "runtime/agent/python/watch.h"
#include "runtime/agent/signals.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

struct Evaluated {
  std::vector<Ref> objects;
};

std::atomic<pthread_t> evaluating_thread = 0;
std::atomic<bool> cancelled = false;

// Before 3.12, asking for the GIL from inside a subinterpreter would wait for ever.
class HeldGil {
 public:
  HeldGil() {
    if (!holds_gil()) state_ = api.PyGILState_Ensure();
  }
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil() {
    if (state_) api.PyGILState_Release(*state_);
  }

 private:
  std::optional<int> state_;
};

void run_detached(void* (*routine)(void*)) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread = 0;
  if (pthread_create(&thread, nullptr, routine, nullptr) == 0) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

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

void* fetch_plan(void* /*unused*/) {
  if (api.Py_IsInitialized() == 0) return nullptr;
  const HeldGil gil;
  converse({.event = Event::plan_wanted});
  return nullptr;
}

void* interrupt_evaluation(void* /*unused*/) {
  const HeldGil gil;
  if (evaluating_thread != 0)
    api.PyThreadState_SetAsyncExc(evaluating_thread, *api.keyboard_interrupt);
  return nullptr;
}

// Only the main thread runs Python's signal handlers, which also end a sleep or a wait.
void on_cancel(int /*signal*/) {
  if (evaluating_thread != pthread_self()) return;
  const KeptErrno kept;
  cancelled = true;
  if (syscall(SYS_gettid) == getpid()) {
    api.PyErr_SetInterrupt();
  } else {
    run_detached(interrupt_evaluation);
  }
}

class Cancellable {
 public:
  Cancellable() {
    struct sigaction action {};
    action.sa_handler = on_cancel;
    cancelled = false;
    evaluating_thread = pthread_self();
    // It stays, since Sonde may send the signal just as the evaluation ends.
    real_sigaction(cancel_signal, &action, nullptr);
  }
  Cancellable(const Cancellable&) = delete;
  Cancellable& operator=(const Cancellable&) = delete;
  ~Cancellable() {
    evaluating_thread = 0;
    // An interrupt that came too late must not reach the program.
    if (!cancelled) return;
    api.PyThreadState_SetAsyncExc(pthread_self(), nullptr);
    if (api.PyErr_CheckSignals() != 0) api.PyErr_Clear();
  }
};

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
  // The plan that comes of a dismissal is empty.
  const std::optional<Job> job = reply.dismissed ? Job{Job::Kind::follow_plan_later} : reply.job;
  if (!job || !is_running()) return;
  if (job->kind == Job::Kind::follow_plan_later) {
    run_detached(fetch_plan);
    return;
  }
  if (api.Py_IsInitialized() == 0) return;
  const HeldGil gil;
  forget_gil_request();
  const Unobserved unobserved;
  if (job->kind != Job::Kind::follow_plan) {
    ask({.event = Event::evaluated, .evaluation = evaluate(*job)});
  } else {
    converse({.event = Event::plan_wanted});
  }
}

}  // namespace sonde::agent::python
