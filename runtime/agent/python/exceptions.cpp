#include "runtime/agent/python/exceptions.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "runtime/agent/link.h"
#include "runtime/agent/paths.h"
#include "runtime/agent/python/helper.h"
#include "runtime/agent/python/throws.h"
#include "runtime/agent/python/watch.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

using Moment = PythonCatch::Moment;

// Guarded by the table lock. The frames are borrowed from a thread that is stopped.
struct Unwound {
  std::map<std::uint64_t, std::vector<Object*>> by_thread;
};

std::atomic<bool> bound_in_backward = false;

bool is_caught_at(Moment moment) {
  const std::shared_ptr<const TracingConfig> config = current_config();
  return std::ranges::count(config->catches, moment, &PythonCatch::moment) > 0;
}

int number(Object* value) {
  return static_cast<int>(api.PyLong_AsLong(value));
}

Object* new_catches() {
  Ref all(api.Py_BuildValue("[]"));
  const std::shared_ptr<const TracingConfig> config = current_config();
  for (const PythonCatch& each : config->catches) {
    if (each.moment == Moment::nan || each.moment == Moment::backward) continue;
    checked(api.PyObject_CallMethod(all.get(), "append", "((iiNNi))", each.id,
                                    static_cast<int>(each.moment), new_bytes(each.types),
                                    new_bytes(each.condition), each.any_code ? 1 : 0));
  }
  return all.release();
}

// `verdict` is what parts/exceptions.py has made of `error`.
void report_verdict(const Ref& verdict, Object* error) {
  if (!verdict || verdict.get() == api.none) return;
  const std::vector<Object*> parts = items_of(verdict.get());
  Request request{.event = Event::raised, .text = bytes_of(parts[1])};
  for (Object* hit : items_of(parts[0])) {
    request.hits.push_back(
        {.breakpoint = number(items_of(hit)[0]), .error = bytes_of(items_of(hit)[1])});
  }
  for (Object* message : items_of(parts[3])) {
    if (std::optional<Throw> thrown = throw_behind(items_of(message)[0])) {
      thrown->text_offset = static_cast<std::uint64_t>(number(items_of(message)[1]));
      request.throws.push_back(std::move(*thrown));
    }
  }
  std::vector<Object*> frames;
  const cpython::Offset data = api.layout.frame.object_frame;
  for (Object* entry : items_of(parts[2])) {
    const std::vector<Object*> fields = items_of(entry);
    frames.push_back(fields[0]);
    const void* own = cpython::present(data) ? field<void*>(fields[0], data) : fields[0];
    request.unwound.push_back({reinterpret_cast<std::uint64_t>(own), bytes_of(fields[1]),
                               bytes_of(fields[2]), number(fields[3]), number(fields[4])});
  }
  for (Object* line : items_of(parts[4])) request.exceptions.push_back(bytes_of(line));
  {
    const std::scoped_lock lock(table_lock());
    the<Unwound>().by_thread[pthread_self()] = frames;
  }
  converse(std::move(request));
  call_helper("call_part", api.Py_BuildValue("(ssO)", "exceptions", "leave_stop", error));
  const std::scoped_lock lock(table_lock());
  the<Unwound>().by_thread.erase(pthread_self());
}

void consider(Object* error, Object* traceback, bool is_uncaught) {
  if (!is_linked()) return;
  const KeptErrno kept;
  const Unobserved unobserved;
  Object* arguments =
      api.Py_BuildValue("(ssNOOi)", "exceptions", "judge", new_catches(), error,
                        traceback != nullptr ? traceback : api.none, is_uncaught ? 1 : 0);
  report_verdict(call_helper("call_part", arguments), error);
}

Object* thread_hook(Object* original, Object* details) {
  if (const Ref error = checked(api.PyObject_GetAttrString(details, "exc_value"))) {
    on_uncaught(error.get(), nullptr);
  }
  return api.PyObject_CallObject(original, Ref(api.Py_BuildValue("(O)", details)).get());
}

}  // namespace

bool wants_raises() {
  return is_caught_at(Moment::raised) || is_caught_at(Moment::user_unhandled);
}

void follow_catches() {
  static constinit std::pair<bool, bool> followed;
  const std::pair wanted(is_caught_at(Moment::nan),
                         bound_in_backward || is_caught_at(Moment::backward));
  if (std::exchange(followed, wanted) == wanted) return;
  call_helper("call_part", api.Py_BuildValue("(ssi)", "numpy_nans", "watch", wanted.first ? 1 : 0));
  call_helper("call_part", api.Py_BuildValue("(ssii)", "pytorch", "watch", wanted.first ? 1 : 0,
                                             wanted.second ? 1 : 0));
}

void note_binding_in(std::string_view function) {
  if (names_backward(function) && !bound_in_backward.exchange(true)) follow_catches();
}

void forget_bindings() {
  bound_in_backward = false;
}

// `threading` takes its default hook from `_thread` when it is imported.
void take_over_thread_hook() {
  static constinit MethodDefinitionOf<Object*(Object*, Object*)> definition{
      "_excepthook", thread_hook, 0x8};  // METH_O
  Object* modules = api.PySys_GetObject("modules");
  Object* low_level = modules != nullptr ? api.PyDict_GetItemString(modules, "_thread") : nullptr;
  const Ref original = low_level != nullptr
                           ? checked(api.PyObject_GetAttrString(low_level, definition.name))
                           : Ref();
  if (!original) return;
  const Ref module = checked(api.PyObject_GetAttrString(original.get(), "__module__"));
  const Ref hook(api.PyCFunction_NewEx(&definition, original.get(), module.get()));
  api.PyObject_SetAttrString(low_level, definition.name, hook.get());
  Object* threading = api.PyDict_GetItemString(modules, "threading");
  for (const char* name : {"excepthook", "__excepthook__"}) {
    if (threading != nullptr &&
        checked(api.PyObject_GetAttrString(threading, name)).get() == original.get()) {
      api.PyObject_SetAttrString(threading, name, hook.get());
    }
  }
}

void on_raise(Object* error, Object* traceback) {
  if (wants_raises()) consider(error, traceback, false);
}

void on_uncaught(Object* error, Object* traceback) {
  if (is_caught_at(Moment::uncaught)) consider(error, traceback, true);
}

void on_post_mortem(Object* error, Object* traceback) {
  const KeptErrno kept;
  const Unobserved unobserved;
  Object* arguments = api.Py_BuildValue("(ssOO)", "exceptions", "post_mortem", error, traceback);
  report_verdict(call_helper("call_part", arguments), error);
}

void on_nan(std::string description) {
  Request request{.event = Event::raised, .text = std::move(description)};
  const std::shared_ptr<const TracingConfig> config = current_config();
  for (const PythonCatch& each : config->catches) {
    if (each.moment == Moment::nan) request.hits.push_back({.breakpoint = each.id});
  }
  converse(std::move(request));
}

Object* unwound_frame(std::uint64_t pthread, int depth) {
  const std::scoped_lock lock(table_lock());
  const std::vector<Object*>& frames = the<Unwound>().by_thread[pthread];
  const auto index = static_cast<std::size_t>(UnwoundFrame::first_depth - depth);
  return index < frames.size() ? frames[index] : nullptr;
}

}  // namespace sonde::agent::python
