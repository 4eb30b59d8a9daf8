#include "runtime/agent/python/api.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>

namespace sonde::agent::python {
namespace {

constexpr const char* helper_source =
#include "helper_source.inc"
    ;
constexpr int file_input = 257;

Object* store_locals(Object* /*self*/, Object* const* arguments, long /*count*/) {
  if (api.PyFrame_LocalsToFast != nullptr) api.PyFrame_LocalsToFast(arguments[0], 0);
  return Ref::to(api.none).release();
}

Object* helper_namespace() {
  static std::atomic<Object*> loaded = nullptr;
  if (loaded != nullptr) return loaded;
  Ref names = checked(api.PyDict_New());
  const Ref code =
      checked(api.Py_CompileStringExFlags(helper_source, "<sonde>", file_input, nullptr, -1));
  if (!names || !code) return nullptr;
  api.PyDict_SetItemString(names.get(), "__builtins__", api.PyEval_GetBuiltins());
  static constinit MethodDefinition definition{"store_locals", store_locals};
  const Ref function(api.PyCFunction_NewEx(&definition, nullptr, nullptr));
  api.PyDict_SetItemString(names.get(), definition.name, function.get());
  if (checked(api.PyEval_EvalCode(code.get(), names.get(), names.get()))) loaded = names.release();
  return loaded;
}

}  // namespace

constinit Api api{};

bool load_api(void* library) {
  if (dlsym(library, "Py_IsInitialized") == nullptr) return false;
#define SONDE_LOAD(name, signature) \
  api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, #name));
  SONDE_PYTHON_FUNCTIONS(SONDE_LOAD)
#undef SONDE_LOAD
  api.none = static_cast<Object*>(dlsym(library, "_Py_NoneStruct"));
  api.keyboard_interrupt = static_cast<Object**>(dlsym(library, "PyExc_KeyboardInterrupt"));
  api.runtime = static_cast<const char*>(dlsym(library, "_PyRuntime"));
  api.free_threaded = dlsym(library, "_Py_DecRefShared") != nullptr;
  return true;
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

Ref call_helper(const char* function, Object* arguments) {
  const Ref tuple = checked(arguments);
  Object* names = helper_namespace();
  Object* callable = names != nullptr ? api.PyDict_GetItemString(names, function) : nullptr;
  if (callable == nullptr || !tuple) return {};
  return checked(api.PyObject_CallObject(callable, tuple.get()));
}

std::string bytes_of(Object* bytes) {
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

std::vector<ThreadState*> all_threads() {
  std::vector<ThreadState*> threads;
  for (ThreadState* thread = api.PyInterpreterState_ThreadHead(api.PyInterpreterState_Main());
       thread != nullptr; thread = api.PyThreadState_Next(thread)) {
    threads.push_back(thread);
  }
  return threads;
}

Object* find_frame(std::uint64_t pthread, int depth) {
  for (ThreadState* thread : all_threads()) {
    if (field<std::uint64_t>(thread, api.layout.thread.thread_id) != pthread) continue;
    const std::vector<Object*> frames = frames_of(thread);
    if (depth >= 0 && depth < static_cast<int>(frames.size())) return frames[depth];
  }
  return nullptr;
}

}  // namespace sonde::agent::python
