#include "runtime/agent/python/api.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>

#include "cpython/layouts.h"
#include "runtime/agent/python/exceptions.h"
#include "runtime/agent/python/older_api.h"

namespace sonde::agent::python {

constinit Api api{};

const cpython::Layout* layout_of(void* library) {
  const auto version = reinterpret_cast<const char* (*)()>(dlsym(library, "Py_GetVersion"));
  // A build that traces references puts two more pointers at the start of every object.
  if (version == nullptr || dlsym(library, "PyModule_Create2TraceRefs") != nullptr ||
      dlsym(library, "Py_InitModule4TraceRefs_64") != nullptr) {
    return nullptr;
  }
  char* rest = nullptr;
  const auto major = static_cast<int>(std::strtol(version(), &rest, 10));
  const auto minor = static_cast<int>(std::strtol(rest + 1, nullptr, 10));
  return cpython::find_layout(major, minor, dlsym(library, "_Py_DecRefShared") != nullptr);
}

void load_api(void* library) {
#define SONDE_LOAD(name, signature) \
  api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, #name));
  SONDE_PYTHON_FUNCTIONS(SONDE_LOAD)
#undef SONDE_LOAD
  // A program that embeds Python may hold the copies of its variables that are really in use.
  void* scope = dlsym(RTLD_DEFAULT, "Py_IsInitialized") == dlsym(library, "Py_IsInitialized")
                    ? RTLD_DEFAULT
                    : library;
  api.none = static_cast<Object*>(dlsym(scope, "_Py_NoneStruct"));
  api.keyboard_interrupt = static_cast<Object**>(dlsym(scope, "PyExc_KeyboardInterrupt"));
  api.runtime = static_cast<char*>(dlsym(scope, "_PyRuntime"));
  api.layout = cpython::with_published_offsets(*layout_of(library), [](cpython::Offset position) {
    std::uint64_t word = 0;
    std::memcpy(&word, api.runtime + position, sizeof word);
    return word;
  });
  stand_in_for_missing_functions(library);
  dlerror();  // the program must not see our failed look-ups
}

Unobserved::Unobserved() : thread_(api.PyThreadState_Get()) {
  api.PyErr_Fetch(&type_, &value_, &traceback_);
  api.PyThreadState_EnterTracing(thread_);
}

Unobserved::~Unobserved() {
  api.PyThreadState_LeaveTracing(thread_);
  api.PyErr_Restore(type_, value_, traceback_);
}

Ref checked(Object* result) {
  if (result == nullptr) {
    // The program's own interrupt happened to arrive in our code.
    const bool interrupted = api.PyErr_ExceptionMatches(*api.keyboard_interrupt) != 0;
    api.PyErr_Clear();
    if (interrupted) api.PyErr_SetInterrupt();
  }
  return Ref(result);
}

Object* new_bytes(std::string_view bytes) {
  return api.PyBytes_FromStringAndSize(bytes.data(), static_cast<long>(bytes.size()));
}

std::string bytes_of(Object* bytes) {
  if (bytes == nullptr) return {};
  return {api.PyBytes_AsString(bytes), static_cast<std::size_t>(api.PyBytes_Size(bytes))};
}

std::vector<Object*> items_of(Object* tuple) {
  std::vector<Object*> items;
  if (tuple == nullptr || tuple == api.none) return items;
  for (long i = 0; i < api.PyTuple_Size(tuple); ++i) items.push_back(api.PyTuple_GetItem(tuple, i));
  return items;
}

std::string_view utf8_of(Object* text) {
  const char* characters = text != nullptr ? api.PyUnicode_AsUTF8(text) : "";
  if (characters != nullptr) return characters;
  api.PyErr_Clear();
  return {};
}

Object* code_of(Object* frame) {
  return Ref(api.PyFrame_GetCode(frame)).get();
}

Object* caller_of(Object* frame) {
  return Ref(api.PyFrame_GetBack(frame)).get();
}

std::vector<Object*> frames_of(ThreadState* thread) {
  std::vector<Object*> frames;
  for (Object* frame = Ref(api.PyThreadState_GetFrame(thread)).get(); frame != nullptr;
       frame = caller_of(frame)) {
    frames.push_back(frame);
  }
  std::ranges::reverse(frames);
  return frames;
}

bool holds_gil() {
  ThreadState* thread = api._PyThreadState_UncheckedGet();
  return thread != nullptr &&
         field<pthread_t>(thread, api.layout.thread.thread_id) == pthread_self();
}

std::vector<InterpreterState*> interpreters_in_reach() {
  std::vector<InterpreterState*> interpreters{api.PyInterpreterState_Get()};
  if (cpython::present(api.layout.interpreter.gil)) return interpreters;
  for (InterpreterState* each = api.PyInterpreterState_Head(); each != nullptr;
       each = api.PyInterpreterState_Next(each)) {
    if (each != interpreters.front()) interpreters.push_back(each);
  }
  return interpreters;
}

std::vector<ThreadState*> all_threads() {
  std::vector<ThreadState*> threads;
  for (InterpreterState* interpreter : interpreters_in_reach()) {
    for (ThreadState* thread = api.PyInterpreterState_ThreadHead(interpreter); thread != nullptr;
         thread = api.PyThreadState_Next(thread)) {
      threads.push_back(thread);
    }
  }
  return threads;
}

Object* find_frame(std::uint64_t pthread, int depth) {
  if (depth < -1) return unwound_frame(pthread, depth);
  for (ThreadState* thread : all_threads()) {
    if (field<std::uint64_t>(thread, api.layout.thread.thread_id) != pthread) continue;
    const std::vector<Object*> frames = frames_of(thread);
    if (depth >= 0 && depth < static_cast<int>(frames.size())) return frames[depth];
  }
  return nullptr;
}

}  // namespace sonde::agent::python
