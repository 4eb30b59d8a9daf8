%module bound
%include <attribute.i>
%{
#include "logic.h"

static int call_python(int number, void* context) {
  return PyLong_AsLong(PyObject_CallFunction((PyObject*)context, "i", number));
}
%}

%typemap(in) (Callback callback, void* context) {
  $1 = call_python;
  $2 = $input;
}
%rename(__next__) Counter::next;
%attribute(Counter, int, left, left);
%include "logic.h"
