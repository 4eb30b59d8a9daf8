#include "runtime/agent/python/interpreters.h"

#include <pthread.h>

#include <map>

#include "runtime/agent/python/watch.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

// By id, since a new interpreter may get the address of one that has ended.
struct Interpreters {
  std::map<std::int64_t, Interpreter> by_id;
};

int call(void* function) {
  reinterpret_cast<void (*)()>(function)();
  return 0;
}

ThreadState* suspended_state_in(InterpreterState* interpreter) {
  ThreadState* thread = api.PyInterpreterState_ThreadHead(interpreter);
  while (thread != nullptr &&
         field<pthread_t>(thread, api.layout.thread.thread_id) != pthread_self()) {
    thread = api.PyThreadState_Next(thread);
  }
  return thread;
}

}  // namespace

Interpreter& this_interpreter() {
  const std::int64_t id = api.PyInterpreterState_GetID(api.PyInterpreterState_Get());
  const std::scoped_lock lock(table_lock());
  return the<Interpreters>().by_id[id];
}

bool is_ready() {
  Object* builtins = api.PyEval_GetBuiltins();
  return builtins != nullptr && api.PyDict_GetItemString(builtins, "open") != nullptr;
}

void call_in_other_interpreters(void (*function)()) {
  if (api._PyEval_AddPendingCall == nullptr) return;
  for (InterpreterState* each = api.PyInterpreterState_Head(); each != nullptr;
       each = api.PyInterpreterState_Next(each)) {
    std::unique_lock lock(table_lock());
    const bool known = the<Interpreters>().by_id.contains(api.PyInterpreterState_GetID(each));
    lock.unlock();
    if (!known || each == api.PyInterpreterState_Get()) continue;
    if (ThreadState* suspended = suspended_state_in(each)) {
      // This thread will return there, and may run several lines before it looks for calls.
      ThreadState* own = api.PyThreadState_Swap(suspended);
      function();
      api.PyThreadState_Swap(own);
    } else {
      api._PyEval_AddPendingCall(each, call, reinterpret_cast<void*>(function), 0);
    }
  }
}

void abandon_interpreters() {
  const std::scoped_lock lock(table_lock());
  the<Interpreters>().by_id.clear();
}

}  // namespace sonde::agent::python
