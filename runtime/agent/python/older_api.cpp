#include "runtime/agent/python/older_api.h"

#include <dlfcn.h>

namespace sonde::agent::python {
namespace {

ThreadState** current_thread = nullptr;
Object* (*compile_with_flags)(const char*, const char*, int, void*) = nullptr;

Object* new_reference(void* structure, cpython::Offset offset) {
  return Ref::to(field<Object*>(structure, offset)).release();
}

template <class Function>
void stand_in(Function*& missing, std::type_identity_t<Function*> substitute) {
  if (missing == nullptr) missing = substitute;
}

template <class Function>
void take(Function*& function, void* library, const char* name) {
  if (void* found = dlsym(library, name)) function = reinterpret_cast<Function*>(found);
}

void stand_in_for_python2(void* library) {
  take(api.PyBytes_AsString, library, "PyString_AsString");
  take(api.PyBytes_FromStringAndSize, library, "PyString_FromStringAndSize");
  take(api.PyBytes_Size, library, "PyString_Size");
  take(api.PyUnicode_AsUTF8, library, "PyString_AsString");
  take(compile_with_flags, library, "Py_CompileStringFlags");
  current_thread = static_cast<ThreadState**>(dlsym(library, "_PyThreadState_Current"));
  api._PyThreadState_UncheckedGet = [] { return *current_thread; };
  api.PyUnicode_EncodeFSDefault = [](Object*) { return new_bytes(""); };
  api.Py_CompileStringExFlags = [](const char* source, const char* name, int kind, void* flags,
                                   int) { return compile_with_flags(source, name, kind, flags); };
}

}  // namespace

void stand_in_for_missing_functions(void* library) {
  if (api.layout.python2_values) stand_in_for_python2(library);
  take(api._PyThreadState_UncheckedGet, library, "PyThreadState_GetUnchecked");

  stand_in(api.PyFrame_GetBack,
           [](Object* frame) { return new_reference(frame, api.layout.frame.previous); });
  stand_in(api.PyFrame_GetCode,
           [](Object* frame) { return new_reference(frame, api.layout.frame.code); });
  stand_in(api.PyFrame_GetLasti, [](Object* frame) {
    const cpython::FrameLayout& at = api.layout.frame;
    return field<int>(frame, at.instruction_index) * at.instruction_index_bytes;
  });
  stand_in(api.PyThreadState_GetFrame,
           [](ThreadState* thread) { return new_reference(thread, api.layout.thread.frame); });
  stand_in(api.PyThreadState_EnterTracing, [](ThreadState* thread) {
    ++field<int>(thread, api.layout.thread.tracing);
    refresh_use_tracing(thread);
  });
  stand_in(api.PyThreadState_LeaveTracing, [](ThreadState* thread) {
    --field<int>(thread, api.layout.thread.tracing);
    refresh_use_tracing(thread);
  });
  stand_in(api.PyInterpreterState_Get, [] {
    return field<InterpreterState*>(api.PyThreadState_Get(), api.layout.thread.interpreter);
  });
  stand_in(api.PyInterpreterState_Main, [] {
    InterpreterState* oldest = api.PyInterpreterState_Head();
    while (InterpreterState* next = api.PyInterpreterState_Next(oldest)) oldest = next;
    return oldest;
  });
  stand_in(api.PyInterpreterState_GetID, [](InterpreterState* interpreter) {
    return reinterpret_cast<std::int64_t>(interpreter);
  });
}

void refresh_use_tracing(ThreadState* thread) {
  const cpython::Layout& at = api.layout;
  const bool hooked = field<void*>(thread, at.thread.c_tracefunc) != nullptr ||
                      field<void*>(thread, at.thread.c_profilefunc) != nullptr;
  const bool on = hooked && field<int>(thread, at.thread.tracing) == 0;
  if (cpython::present(at.thread.use_tracing)) {
    field<int>(thread, at.thread.use_tracing) = on ? 1 : 0;
  } else {
    // 3.11 merges this byte into each opcode. To 3.10 it is the low byte of an int.
    field<std::uint8_t>(field<void*>(thread, at.thread.cframe), at.cframe.use_tracing) =
        on ? 255 : 0;
  }
}

}  // namespace sonde::agent::python
