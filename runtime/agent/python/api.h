// CPython's C API, found at run time, so that one agent serves every version.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cpython/layout.h"

namespace sonde::agent::python {

struct Object;
struct ThreadState;
struct InterpreterState;
struct InterpreterFrame;

using AuditHook = int(const char*, Object*, void*);
using PendingCall = int(void*);
using TraceFunction = int(Object*, Object*, int, Object*);
using FrameEvaluator = Object*(ThreadState*, InterpreterFrame*, int);

// PyMethodDef. Only 3.7 and later have its default way of calling.
template <class Function>
struct MethodDefinitionOf {
  const char* name;
  Function* function;
  int flags = 0x80;  // METH_FASTCALL
  const char* documentation = nullptr;
};
using MethodDefinition = MethodDefinitionOf<Object*(Object* self, Object* const*, long count)>;

// clang-format off
#define SONDE_PYTHON_FUNCTIONS(each) \
  each(Py_AddPendingCall, int(PendingCall*, void*)) \
  each(Py_AtExit, int(void (*)())) \
  each(Py_DecRef, void(Object*)) \
  each(Py_GetVersion, const char*()) \
  each(Py_IncRef, void(Object*)) \
  each(Py_IsInitialized, int()) \
  each(Py_BuildValue, Object*(const char*, ...)) \
  each(Py_CompileStringExFlags, Object*(const char*, const char*, int, void*, int)) \
  each(PyBool_FromLong, Object*(long)) \
  each(PyBytes_AsString, const char*(Object*)) \
  each(PyBytes_FromStringAndSize, Object*(const char*, long)) \
  each(PyBytes_Size, long(Object*)) \
  each(PyCFunction_NewEx, Object*(void*, Object*, Object*)) \
  each(PyCode_Addr2Line, int(Object*, int)) \
  each(PyDict_Copy, Object*(Object*)) \
  each(PyDict_GetItemString, Object*(Object*, const char*)) \
  each(PyDict_New, Object*()) \
  each(PyDict_SetItem, int(Object*, Object*, Object*)) \
  each(PyDict_SetItemString, int(Object*, const char*, Object*)) \
  each(PyErr_CheckSignals, int()) \
  each(PyErr_Clear, void()) \
  each(PyErr_ExceptionMatches, int(Object*)) \
  each(PyErr_Fetch, void(Object**, Object**, Object**)) \
  each(PyErr_NormalizeException, void(Object**, Object**, Object**)) \
  each(PyErr_Restore, void(Object*, Object*, Object*)) \
  each(PyErr_SetInterrupt, void()) \
  each(PyEval_EvalCode, Object*(Object*, Object*, Object*)) \
  each(PyEval_GetBuiltins, Object*()) \
  each(PyEval_GetFrame, Object*()) \
  each(PyEval_GetGlobals, Object*()) \
  each(PyEval_RestoreThread, void(ThreadState*)) \
  each(PyEval_SaveThread, ThreadState*()) \
  each(PyEval_SetTrace, void(TraceFunction*, Object*)) \
  each(PyFrame_GetBack, Object*(Object*)) \
  each(PyFrame_GetCode, Object*(Object*)) \
  each(PyFrame_GetLasti, int(Object*)) \
  each(PyFrame_GetLineNumber, int(Object*)) \
  each(PyFrame_LocalsToFast, void(Object*, int)) \
  each(PyGILState_Ensure, int()) \
  each(PyGILState_GetThisThreadState, ThreadState*()) \
  each(PyGILState_Release, void(int)) \
  each(PyInterpreterState_Get, InterpreterState*()) \
  each(PyInterpreterState_GetID, std::int64_t(InterpreterState*)) \
  each(PyInterpreterState_Head, InterpreterState*()) \
  each(PyInterpreterState_Main, InterpreterState*()) \
  each(PyInterpreterState_Next, InterpreterState*(InterpreterState*)) \
  each(PyInterpreterState_ThreadHead, ThreadState*(InterpreterState*)) \
  each(PyLong_AsLong, long(Object*)) \
  each(PyModule_GetDef, void*(Object*)) \
  each(PyObject_Call, Object*(Object*, Object*, Object*)) \
  each(PyObject_CallMethod, Object*(Object*, const char*, const char*, ...)) \
  each(PyObject_CallObject, Object*(Object*, Object*)) \
  each(PyObject_GetAttrString, Object*(Object*, const char*)) \
  each(PyObject_IsTrue, int(Object*)) \
  each(PyObject_SetAttrString, int(Object*, const char*, Object*)) \
  each(PySys_AddAuditHook, int(AuditHook*, void*)) \
  each(PySys_GetObject, Object*(const char*)) \
  each(PySys_SetObject, int(const char*, Object*)) \
  each(PyThreadState_EnterTracing, void(ThreadState*)) \
  each(PyThreadState_Get, ThreadState*()) \
  each(PyThreadState_GetFrame, Object*(ThreadState*)) \
  each(PyThreadState_LeaveTracing, void(ThreadState*)) \
  each(PyThreadState_Next, ThreadState*(ThreadState*)) \
  each(PyThreadState_SetAsyncExc, int(unsigned long, Object*)) \
  each(PyThreadState_Swap, ThreadState*(ThreadState*)) \
  each(PyTuple_GetItem, Object*(Object*, long)) \
  each(PyTuple_Size, long(Object*)) \
  each(PyUnicode_AsUTF8, const char*(Object*)) \
  each(PyUnicode_EncodeFSDefault, Object*(Object*)) \
  each(_PyEval_AddPendingCall, int(InterpreterState*, PendingCall*, void*, int)) \
  each(_PyEval_EvalFrameDefault, FrameEvaluator) \
  each(_PyInterpreterState_GetEvalFrameFunc, FrameEvaluator*(InterpreterState*)) \
  each(_PyInterpreterState_SetEvalFrameFunc, void(InterpreterState*, FrameEvaluator*)) \
  each(_PyThreadState_UncheckedGet, ThreadState*())
// clang-format on

// A function that this version lacks is null, unless older_api.cpp stands in for it.
struct Api {
#define SONDE_DECLARE(name, signature) std::add_pointer_t<signature> name;
  SONDE_PYTHON_FUNCTIONS(SONDE_DECLARE)
#undef SONDE_DECLARE
  Object* none;
  Object** keyboard_interrupt;
  char* runtime;
  cpython::Layout layout;
};

extern Api api;

// Null if the version of `library`'s interpreter is unknown.
const cpython::Layout* layout_of(void* library);
// `library` must have a known layout.
void load_api(void* library);

inline bool has_monitoring() {
  return api.layout.major == 3 && api.layout.minor >= 12;
}

template <class T>
T& field(void* structure, cpython::Offset offset) {
  return *reinterpret_cast<T*>(static_cast<char*>(structure) + offset);
}

// Owns a reference.
class Ref {
 public:
  Ref() = default;
  explicit Ref(Object* owned) : object_(owned) {}
  static Ref to(Object* borrowed) {
    api.Py_IncRef(borrowed);
    return Ref(borrowed);
  }
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  Ref(const Ref&) = delete;
  Ref& operator=(const Ref&) = delete;
  ~Ref() {
    if (object_ != nullptr) api.Py_DecRef(object_);
  }

  [[nodiscard]] Object* get() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }
  Object* release() { return std::exchange(object_, nullptr); }

 private:
  Object* object_ = nullptr;
};

// While it lives, what this thread runs is seen by no tracer or profiler, and the exception in
// flight is put aside.
class Unobserved {
 public:
  Unobserved();
  Unobserved(const Unobserved&) = delete;
  Unobserved& operator=(const Unobserved&) = delete;
  ~Unobserved();

 private:
  ThreadState* thread_;
  Object* type_ = nullptr;
  Object* value_ = nullptr;
  Object* traceback_ = nullptr;
};

// Takes over the result of a call, and forgets its failure.
Ref checked(Object* result);

// Owned, for the format "N".
Object* new_bytes(std::string_view bytes);
std::string bytes_of(Object* bytes);
// Borrowed.
std::vector<Object*> items_of(Object* tuple);
// Valid for as long as `text` is; empty if it isn't a string that UTF-8 can hold.
std::string_view utf8_of(Object* text);

// These are borrowed from a frame that is running.
Object* code_of(Object* frame);
Object* caller_of(Object* frame);
// Outermost first.
std::vector<Object*> frames_of(ThreadState* thread);

// Whether the calling thread holds the GIL.
bool holds_gil();
// Those whose objects the calling thread may touch, since they share its GIL.
std::vector<InterpreterState*> interpreters_in_reach();
// Of those interpreters.
std::vector<ThreadState*> all_threads();
// Null if there is none.
Object* find_frame(std::uint64_t pthread, int depth);

}  // namespace sonde::agent::python
