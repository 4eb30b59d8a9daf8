// Prints what an interpreter's own headers say about each field of sonde::cpython::Layout, as
// lines of "group.field value". It is also the way to get the numbers for a new version.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <opcode.h>
#include <stddef.h>

#define SINCE(minor) (PY_MAJOR_VERSION == 3 && PY_MINOR_VERSION >= (minor))
#define BETWEEN(first, last) (SINCE(first) && !SINCE((last) + 1))

#if !SINCE(11)
#include <longintrepr.h>
#endif
#if BETWEEN(7, 7)
#include <internal/pystate.h>
#elif SINCE(8)
#include <internal/pycore_pystate.h>
#endif
#if SINCE(9)
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if SINCE(11)
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if SINCE(13)
#include <internal/pycore_ceval.h>
#endif
#if SINCE(14)
#include <internal/pycore_interpframe.h>
#endif

#define VALUE(name, value) printf("%s %ld\n", #name, (long)(value))
#define FIELD(name, type, member) VALUE(name, offsetof(type, member))

static void print_runtime(void) {
#if SINCE(7)
  FIELD(runtime.interpreters, _PyRuntimeState, interpreters.head);
  FIELD(gil.last_holder, struct _gil_runtime_state, last_holder);
  FIELD(gil.locked, struct _gil_runtime_state, locked);
  VALUE(gil.size, sizeof(struct _gil_runtime_state));
#endif
#if BETWEEN(7, 11)
  FIELD(runtime.gil, _PyRuntimeState, ceval.gil);
#endif
#if BETWEEN(7, 8)
  FIELD(runtime.gil_drop_request, _PyRuntimeState, ceval.gil_drop_request);
  FIELD(runtime.eval_breaker, _PyRuntimeState, ceval.eval_breaker);
#endif
#if BETWEEN(8, 11)
  FIELD(runtime.audit_hooks, _PyRuntimeState, audit_hook_head);
#elif BETWEEN(12, 12)
  FIELD(runtime.audit_hooks, _PyRuntimeState, audit_hooks.head);
#endif
}

static void print_interpreter(void) {
  FIELD(interpreter.next, PyInterpreterState, next);
#if SINCE(11)
  FIELD(interpreter.threads, PyInterpreterState, threads.head);
#else
  FIELD(interpreter.threads, PyInterpreterState, tstate_head);
#endif
#if SINCE(12)
  FIELD(interpreter.gil, PyInterpreterState, ceval.gil);
#endif
#if BETWEEN(9, 12)
  FIELD(interpreter.gil_drop_request, PyInterpreterState, ceval.gil_drop_request);
  FIELD(interpreter.eval_breaker, PyInterpreterState, ceval.eval_breaker);
#endif
#if BETWEEN(9, 9)
  FIELD(interpreter.tracing_possible, PyInterpreterState, ceval.tracing_possible);
#endif
}

static void print_thread(void) {
  FIELD(thread.next, PyThreadState, next);
  FIELD(thread.interpreter, PyThreadState, interp);
  FIELD(thread.thread_id, PyThreadState, thread_id);
  FIELD(thread.c_tracefunc, PyThreadState, c_tracefunc);
  FIELD(thread.c_traceobj, PyThreadState, c_traceobj);
  FIELD(thread.c_profilefunc, PyThreadState, c_profilefunc);
  FIELD(thread.tracing, PyThreadState, tracing);
#if SINCE(12)
  FIELD(thread.recursion_remaining, PyThreadState, py_recursion_remaining);
#elif SINCE(11)
  FIELD(thread.recursion_remaining, PyThreadState, recursion_remaining);
#else
  FIELD(thread.recursion_depth, PyThreadState, recursion_depth);
#endif
#if BETWEEN(6, 9)
  FIELD(thread.overflowed, PyThreadState, overflowed);
#endif
#if !SINCE(10)
  FIELD(thread.use_tracing, PyThreadState, use_tracing);
#endif
#if !SINCE(11)
  FIELD(thread.frame, PyThreadState, frame);
#elif SINCE(13)
  FIELD(thread.frame, PyThreadState, current_frame);
  FIELD(thread.eval_breaker, PyThreadState, eval_breaker);
  VALUE(thread.gil_drop_request_bit, _PY_GIL_DROP_REQUEST_BIT);
#endif
#if BETWEEN(10, 12)
  FIELD(thread.cframe, PyThreadState, cframe);
#endif
#if BETWEEN(10, 10)
  FIELD(cframe.use_tracing, CFrame, use_tracing);
  FIELD(cframe.previous, CFrame, previous);
#elif BETWEEN(11, 12)
  FIELD(cframe.frame, _PyCFrame, current_frame);
  FIELD(cframe.previous, _PyCFrame, previous);
#endif
#if BETWEEN(11, 11)
  FIELD(cframe.use_tracing, _PyCFrame, use_tracing);
#endif
}

static void print_frame(void) {
#if SINCE(11)
  FIELD(frame.previous, _PyInterpreterFrame, previous);
  FIELD(frame.globals, _PyInterpreterFrame, f_globals);
  FIELD(frame.locals, _PyInterpreterFrame, f_locals);
  FIELD(frame.slots, _PyInterpreterFrame, localsplus);
  FIELD(frame.owner, _PyInterpreterFrame, owner);
  VALUE(frame.owned_by_generator, FRAME_OWNED_BY_GENERATOR);
  FIELD(frame.object_frame, PyFrameObject, f_frame);
#else
  FIELD(frame.previous, PyFrameObject, f_back);
  FIELD(frame.code, PyFrameObject, f_code);
  FIELD(frame.globals, PyFrameObject, f_globals);
  FIELD(frame.locals, PyFrameObject, f_locals);
  FIELD(frame.slots, PyFrameObject, f_localsplus);
  FIELD(frame.instruction_index, PyFrameObject, f_lasti);
#endif
#if BETWEEN(11, 12)
  FIELD(frame.code, _PyInterpreterFrame, f_code);
  FIELD(frame.instruction, _PyInterpreterFrame, prev_instr);
#elif SINCE(13)
  FIELD(frame.code, _PyInterpreterFrame, f_executable);
  FIELD(frame.instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if BETWEEN(12, 13)
  VALUE(frame.first_shim_owner, FRAME_OWNED_BY_CSTACK);
#elif SINCE(14)
  VALUE(frame.first_shim_owner, FRAME_OWNED_BY_INTERPRETER);
  VALUE(frame.reference_tag_bits, Py_TAG_BITS);
#endif
#if SINCE(14) && defined(Py_GIL_DISABLED)
  FIELD(frame.bytecode_copy, _PyInterpreterFrame, tlbc_index);
  FIELD(code.bytecode_copies, PyCodeObject, co_tlbc);
#endif
}

static void print_code(void) {
  FIELD(code.file, PyCodeObject, co_filename);
  FIELD(code.flags, PyCodeObject, co_flags);
  FIELD(code.first_line, PyCodeObject, co_firstlineno);
#if SINCE(10)
  FIELD(code.line_table, PyCodeObject, co_linetable);
#else
  FIELD(code.line_table, PyCodeObject, co_lnotab);
#endif
#if SINCE(11)
  FIELD(code.name, PyCodeObject, co_qualname);
  FIELD(code.slot_names, PyCodeObject, co_localsplusnames);
  FIELD(code.slot_kinds, PyCodeObject, co_localspluskinds);
  FIELD(code.bytecode, PyCodeObject, co_code_adaptive);
  FIELD(code.first_traceable, PyCodeObject, _co_firsttraceable);
#else
  FIELD(code.name, PyCodeObject, co_name);
  FIELD(code.slot_names, PyCodeObject, co_varnames);
  FIELD(code.cell_names, PyCodeObject, co_cellvars);
  FIELD(code.free_names, PyCodeObject, co_freevars);
#endif
  VALUE(opcode.yield_value, YIELD_VALUE);
}

static void print_type(void) {
  FIELD(object.type, PyObject, ob_type);
  FIELD(object.size, PyVarObject, ob_size);
  FIELD(type.name, PyTypeObject, tp_name);
  FIELD(type.basic_size, PyTypeObject, tp_basicsize);
  FIELD(type.item_size, PyTypeObject, tp_itemsize);
  FIELD(type.repr, PyTypeObject, tp_repr);
  FIELD(type.flags, PyTypeObject, tp_flags);
  FIELD(type.members, PyTypeObject, tp_members);
  FIELD(type.dict, PyTypeObject, tp_dict);
  FIELD(type.descriptor_get, PyTypeObject, tp_descr_get);
  FIELD(type.descriptor_set, PyTypeObject, tp_descr_set);
  FIELD(type.dict_offset, PyTypeObject, tp_dictoffset);
  FIELD(type.mro, PyTypeObject, tp_mro);
#if SINCE(6)
  FIELD(type.qualified_name, PyHeapTypeObject, ht_qualname);
#endif
#if SINCE(11)
  FIELD(type.shared_keys, PyHeapTypeObject, ht_cached_keys);
  VALUE(instance.managed_dict_flag, Py_TPFLAGS_MANAGED_DICT);
#endif
#if BETWEEN(11, 11) || SINCE(13)
  VALUE(instance.managed_dict, MANAGED_DICT_OFFSET);
#endif
#if SINCE(13)
  VALUE(instance.inline_values_flag, Py_TPFLAGS_INLINE_VALUES);
#endif
}

static void print_text(void) {
#if SINCE(6)
  PyASCIIObject text = {0};
  unsigned state = 0;
  text.state.kind = 1;
  memcpy(&state, &text.state, sizeof state);
  FIELD(text.length, PyASCIIObject, length);
  FIELD(text.state, PyASCIIObject, state);
  VALUE(text.kind_shift, __builtin_ctz(state));
  VALUE(text.ascii_data, sizeof(PyASCIIObject));
  VALUE(text.compact_data, sizeof(PyCompactUnicodeObject));
  FIELD(text.data_pointer, PyUnicodeObject, data);
  FIELD(value.bytes, PyBytesObject, ob_sval);
  FIELD(value.function_name, PyFunctionObject, func_qualname);
#else
  FIELD(text.length, PyUnicodeObject, length);
  FIELD(text.data_pointer, PyUnicodeObject, str);
  FIELD(value.bytes, PyStringObject, ob_sval);
  FIELD(value.function_name, PyFunctionObject, func_name);
  FIELD(value.machine_int, PyIntObject, ob_ival);
#endif
}

static void print_values(void) {
#if SINCE(12)
  FIELD(value.int_tag, PyLongObject, long_value.lv_tag);
  FIELD(value.int_digits, PyLongObject, long_value.ob_digit);
#else
  FIELD(value.int_digits, PyLongObject, ob_digit);
#endif
  FIELD(value.list_items, PyListObject, ob_item);
  FIELD(value.tuple_items, PyTupleObject, ob_item);
  FIELD(value.payload, PyFloatObject, ob_fval);
  FIELD(value.payload, PyComplexObject, cval);
  FIELD(value.payload, PyCellObject, ob_ref);
  FIELD(value.set_used, PySetObject, used);
  FIELD(value.set_mask, PySetObject, mask);
  FIELD(value.set_table, PySetObject, table);
  FIELD(value.set_key, setentry, key);
  FIELD(dict.used, PyDictObject, ma_used);
#if SINCE(6)
  FIELD(dict.keys, PyDictObject, ma_keys);
  FIELD(dict.values, PyDictObject, ma_values);
#else
  FIELD(dict.mask, PyDictObject, ma_mask);
  FIELD(dict.table, PyDictObject, ma_table);
#endif
#if SINCE(11)
  FIELD(dict.keys_log2_index_bytes, PyDictKeysObject, dk_log2_index_bytes);
  FIELD(dict.keys_kind, PyDictKeysObject, dk_kind);
  FIELD(dict.keys_entry_count, PyDictKeysObject, dk_nentries);
  FIELD(dict.keys_indices, PyDictKeysObject, dk_indices);
#endif
}

static void print_published(void) {
#if SINCE(13)
  FIELD(published.interpreters, _Py_DebugOffsets, runtime_state.interpreters_head);
  FIELD(published.interpreter_next, _Py_DebugOffsets, interpreter_state.next);
  FIELD(published.interpreter_threads, _Py_DebugOffsets, interpreter_state.threads_head);
  FIELD(published.interpreter_gil, _Py_DebugOffsets, interpreter_state.ceval_gil);
  FIELD(published.thread_next, _Py_DebugOffsets, thread_state.next);
  FIELD(published.thread_frame, _Py_DebugOffsets, thread_state.current_frame);
  FIELD(published.thread_id, _Py_DebugOffsets, thread_state.thread_id);
  FIELD(published.frame_previous, _Py_DebugOffsets, interpreter_frame.previous);
  FIELD(published.frame_code, _Py_DebugOffsets, interpreter_frame.executable);
  FIELD(published.frame_instruction, _Py_DebugOffsets, interpreter_frame.instr_ptr);
  FIELD(published.frame_slots, _Py_DebugOffsets, interpreter_frame.localsplus);
  FIELD(published.frame_owner, _Py_DebugOffsets, interpreter_frame.owner);
  FIELD(published.code_file, _Py_DebugOffsets, code_object.filename);
  FIELD(published.code_name, _Py_DebugOffsets, code_object.qualname);
  FIELD(published.code_line_table, _Py_DebugOffsets, code_object.linetable);
  FIELD(published.code_first_line, _Py_DebugOffsets, code_object.firstlineno);
  FIELD(published.code_slot_names, _Py_DebugOffsets, code_object.localsplusnames);
  FIELD(published.code_slot_kinds, _Py_DebugOffsets, code_object.localspluskinds);
  FIELD(published.code_bytecode, _Py_DebugOffsets, code_object.co_code_adaptive);
#endif
}

int main(void) {
  print_published();
  print_runtime();
  print_interpreter();
  print_thread();
  print_frame();
  print_code();
  print_type();
  print_text();
  print_values();
  return 0;
}
