#include "check/python.h"

#include <dlfcn.h>

#include <filesystem>
#include <string_view>

#include "engine/text.h"

namespace sonde_cpu::python {
namespace {

using Object = void*;

// A function of CPython's stable interface, looked up when it is first needed.
template <class Result, class... Arguments>
struct Function {
  const char* name;
  void* address = nullptr;

  bool exists() { return address != nullptr || (address = dlsym(RTLD_DEFAULT, name)) != nullptr; }
  Result operator()(Arguments... arguments) {
    return exists() ? reinterpret_cast<Result (*)(Arguments...)>(address)(arguments...) : Result();
  }
};

Function<int> is_initialized{"Py_IsInitialized"};
Function<void*> thread_state{"PyGILState_GetThisThreadState"};
Function<int> take_gil{"PyGILState_Ensure"};
Function<void, int> give_gil{"PyGILState_Release"};
Function<void, Object*, Object*, Object*> fetch_error{"PyErr_Fetch"};
Function<void, Object, Object, Object> restore_error{"PyErr_Restore"};
Function<Object> current_frame{"PyEval_GetFrame"};
Function<Object, Object, const char*> attribute{"PyObject_GetAttrString"};
Function<int, Object> line_of{"PyFrame_GetLineNumber"};
Function<const char*, Object> text_of{"PyUnicode_AsUTF8"};
Function<Object, const char*> import_module{"PyImport_ImportModule"};
Function<void, Object> release{"Py_DecRef"};
Function<Object, const char*> path_object{"PyUnicode_DecodeFSDefault"};
Function<Object, Object, const char*> item{"PyDict_GetItemString"};
Function<Object, Object, Object, Object> call_with_one{"PyObject_CallFunctionObjArgs"};

// Holds the GIL, and keeps the program's pending exception aside.
class Interpreter {
 public:
  Interpreter() : state_(take_gil()) { fetch_error(&type_, &value_, &traceback_); }
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter() {
    restore_error(type_, value_, traceback_);
    give_gil(state_);
  }

 private:
  int state_;
  Object type_ = nullptr, value_ = nullptr, traceback_ = nullptr;
};

// For an attribute that its owner keeps alive.
Object borrow(Object owner, const char* name) {
  Object found = owner != nullptr ? attribute(owner, name) : nullptr;
  release(found);
  return found;
}

Object call(Object function, const std::string& argument) {
  Object text = path_object(argument.c_str());
  Object result =
      function != nullptr && text != nullptr ? call_with_one(function, text, nullptr) : nullptr;
  release(text);
  return result;
}

bool is_installed(std::string_view file) {
  return file.starts_with("<frozen") || file.find("-packages/") != std::string_view::npos ||
         file.find("/lib/python") != std::string_view::npos;
}

}  // namespace

Line users_frame() {
  if (is_initialized() == 0 || thread_state() == nullptr) return {};
  const Interpreter interpreter;
  // The outermost frame's f_back is None, which has no code.
  for (Object frame = current_frame(); Object code = borrow(frame, "f_code");
       frame = borrow(frame, "f_back")) {
    Object name = borrow(code, "co_filename");
    const char* file = name != nullptr ? text_of(name) : nullptr;
    if (file == nullptr || is_installed(file)) continue;
    const char* function = text_of(borrow(code, "co_name"));
    return {file, function != nullptr ? function : "", line_of(frame)};
  }
  return {};
}

std::string users_line() {
  const Line line = users_frame();
  return line.file.empty() ? "" : format("%s:%d", line.file.c_str(), line.number);
}

void fail_test(const std::string& text) {
  Dl_info runtime{};
  if (is_initialized() == 0 || dladdr(reinterpret_cast<void*>(&fail_test), &runtime) == 0) return;
  std::error_code ignored;
  const auto folder = std::filesystem::canonical(runtime.dli_fname, ignored).parent_path();
  const Interpreter interpreter;
  Object runpy = import_module("runpy");
  Object names = call(borrow(runpy, "run_path"), folder / "site-packages/sonde_pytest.py");
  if (names != nullptr) release(call(item(names, "fail_running_test"), text));
  release(names);
  release(runpy);
}

}  // namespace sonde_cpu::python
