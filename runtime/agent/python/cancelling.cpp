// Only a signal's handler can end a sleep or the wait for a lock, and Python runs those on its main
// thread alone. So the signal gets a handler in Python, and the thread passes for the main one.
// SIGINT won't do: the program may ignore it or, as asyncio does, give it a meaning of its own.
#include "runtime/agent/python/cancelling.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "runtime/agent/protocol.h"
#include "runtime/agent/python/api.h"
#include "runtime/agent/python/threads.h"
#include "runtime/agent/signals.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

std::atomic<pthread_t> evaluating_thread = 0;
std::atomic<int> cancels = 0;
// Python's own handler in C; and the same, if this interpreter will act on it.
void (*pythons_handler)(int) = nullptr;
void (*trip_signal)(int) = nullptr;

// The interpreter's note of its main thread, if that is another one.
pthread_t* main_thread_note = nullptr;
pthread_t main_thread = 0;

void pass_for_main(bool wanted) {
  if (main_thread_note != nullptr) *main_thread_note = wanted ? pthread_self() : main_thread;
}

// From 3.8 the note closely follows the list of interpreters. The oldest thread is the main one.
void find_main_thread_note() {
  constexpr cpython::Offset furthest = 64;
  main_thread_note = nullptr;
  ThreadState* oldest = api.PyInterpreterState_ThreadHead(api.PyInterpreterState_Get());
  while (ThreadState* older = api.PyThreadState_Next(oldest)) oldest = older;
  main_thread = field<pthread_t>(oldest, api.layout.thread.thread_id);
  const cpython::Offset list = api.layout.runtime.interpreters;
  if (main_thread == pthread_self() || api.runtime == nullptr || !cpython::present(list)) return;
  for (cpython::Offset at = list; at < list + furthest; at += sizeof(pthread_t)) {
    if (field<pthread_t>(api.runtime, at) == main_thread)
      main_thread_note = &field<pthread_t>(api.runtime, at);
  }
}

// It fails in a subinterpreter, and where the thread can't pass for the main one.
void give_python_a_handler() {
  Object* modules = api.PySys_GetObject("modules");
  Object* signals = modules != nullptr ? api.PyDict_GetItemString(modules, "_signal") : nullptr;
  const Ref raiser = signals != nullptr
                         ? checked(api.PyObject_GetAttrString(signals, "default_int_handler"))
                         : Ref();
  // Setting one also runs the program's pending handlers, so it is done only once.
  if (raiser && checked(api.PyObject_CallMethod(signals, "getsignal", "i", cancel_signal)).get() ==
                    raiser.get()) {
    trip_signal = pythons_handler;
    return;
  }
  trip_signal = nullptr;
  if (!raiser) return;
  pass_for_main(true);
  const Ref before =
      checked(api.PyObject_CallMethod(signals, "signal", "iO", cancel_signal, raiser.get()));
  pass_for_main(false);
  struct sigaction installed {};
  if (before && real_sigaction(cancel_signal, nullptr, &installed) == 0)
    trip_signal = pythons_handler = installed.sa_handler;
}

void* raise_in_bytecode(void* /*unused*/) {
  const HeldGil gil;
  if (evaluating_thread != 0)
    api.PyThreadState_SetAsyncExc(evaluating_thread, *api.keyboard_interrupt);
  return nullptr;
}

// Sonde repeats the signal. Bytecode on another thread may never look for signals, so that gets an
// exception too, once the first has had its chance.
void on_cancel(int signal) {
  if (evaluating_thread != pthread_self()) return;
  const KeptErrno kept;
  const bool is_repeated = cancels++ > 0;
  const bool is_main = main_thread == pthread_self() && syscall(SYS_gettid) == getpid();
  if (trip_signal != nullptr) {
    pass_for_main(true);
    trip_signal(signal);
  } else if (is_main) {
    api.PyErr_SetInterrupt();
  }
  if (!is_main && (is_repeated || trip_signal == nullptr)) run_detached(raise_in_bytecode);
}

}  // namespace

Cancellable::Cancellable() {
  find_main_thread_note();
  give_python_a_handler();
  struct sigaction action {};
  action.sa_handler = on_cancel;
  // It stays, since Sonde may send the signal just as the evaluation ends.
  real_sigaction(cancel_signal, &action, nullptr);
  cancels = 0;
  evaluating_thread = pthread_self();
}

Cancellable::~Cancellable() {
  evaluating_thread = 0;
  // An interrupt that came too late must not reach the program.
  if (cancels == 0) return;
  api.PyThreadState_SetAsyncExc(pthread_self(), nullptr);
  if (api.PyErr_CheckSignals() != 0) api.PyErr_Clear();
  pass_for_main(false);
}

}  // namespace sonde::agent::python
