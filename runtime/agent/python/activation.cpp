// Finds the interpreter, and starts work in it before any of the user's code runs.
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <list>
#include <string>

#include "runtime/agent/link.h"
#include "runtime/agent/python/api.h"
#include "runtime/agent/python/exceptions.h"
#include "runtime/agent/python/helper.h"
#include "runtime/agent/python/hook_memory.h"
#include "runtime/agent/python/interpreters.h"
#include "runtime/agent/python/pristine.h"
#include "runtime/agent/python/python.h"
#include "runtime/agent/python/set_trace.h"
#include "runtime/agent/python/watch.h"
#include "runtime/agent/settings.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

// A process can map several copies of Python. The agent works in the first that starts.
struct Copy {
  void* library;
  int (*is_initialized)();
};

struct Copies {
  std::list<Copy> all;
  bool one_is_global = false;
  std::string unsupported_version;
};

std::atomic<const Copy*> running = nullptr;
InterpreterState* main_interpreter = nullptr;
std::atomic<bool> has_pydevd = false;

template <class Function>
Function* find(const Copy& copy, const char* name) {
  return reinterpret_cast<Function*>(dlsym(copy.library, name));
}

void wait_for_start(Copy& copy);

// Py_Finalize drops every hook, and the program may go on to start Python again.
void after_finalization() {
  const Copy* ended = running.exchange(nullptr);
  abandon_config();
  for (Copy& copy : the<Copies>().all) {
    if (&copy == ended) wait_for_start(copy);
  }
}

void start_work(const Copy& copy) {
  const KeptErrno kept;
  running = &copy;
  load_api(copy.library);
  main_interpreter = api.PyInterpreterState_Get();
  api.Py_AtExit(after_finalization);
  const Unobserved unobserved;
  keep_pristine_objects();
  take_over_breakpoint();
  take_over_thread_hook();
  converse({.event = Event::python_started,
            .address = reinterpret_cast<std::uint64_t>(copy.is_initialized)});
}

// The arguments are the hook, and the type, value and traceback of an exception that nothing
// caught.
void report_failed_import(Object* arguments) {
  const Unobserved unobserved;
  const Ref outcome =
      call_helper("failed_import", api.Py_BuildValue("(O)", api.PyTuple_GetItem(arguments, 2)));
  const std::vector<Object*> parts = items_of(outcome.get());
  if (parts.empty()) return;
  const char* library_path = std::getenv("LD_LIBRARY_PATH");
  FailedImport failure{bytes_of(parts[0]), bytes_of(parts[1]), bytes_of(parts[2]),
                       bytes_of(parts[3]), library_path != nullptr ? library_path : ""};
  for (Object* folder : items_of(parts[4])) failure.folders.push_back(bytes_of(folder));
  ask({.event = Event::import_failed, .failed_import = std::move(failure)});
}

// The first argument is the module's name.
void notice_import(Object* arguments) {
  const std::string_view name = utf8_of(api.PyTuple_GetItem(arguments, 0));
  if (name.starts_with("_pydevd_bundle")) has_pydevd = true;
  if (name.ends_with("_editable_loader")) {
    const Unobserved unobserved;
    call_helper("call_part", api.Py_BuildValue("(sssi)", "editable_builds", "expect_loader",
                                               std::string(name).c_str(), settings().sonde));
  }
  if (name != "torch.utils.cpp_extension") return;
  const Unobserved unobserved;
  call_helper("call_part", api.Py_BuildValue("(ss)", "torch_builds", "expect_import"));
}

int on_audit_event(const char* event, Object* arguments, void* data) {
  if (*event == 'c' && std::string_view(event) == "cpython._PySys_ClearAuditHooks")
    free_hook_as_allocated(static_cast<const Copy*>(data)->library, on_audit_event);
  const auto* copy = static_cast<const Copy*>(data);
  const Copy* current = running.load(std::memory_order_relaxed);
  if (current == nullptr && copy->is_initialized() != 0) start_work(*copy);
  if (current != copy) return 0;
  if (api.PyInterpreterState_Get() != main_interpreter && is_ready()) catch_up();
  if (*event == 'i' && std::string_view(event) == "import") notice_import(arguments);
  if (*event == 'e' && has_pydevd && std::string_view(event) == "exec")
    take_breakpoint_from_pydevd();
  if (*event == 'p' && std::string_view(event) == "pdb.Pdb") take_over_pdb();
  if (*event == 's' && std::string_view(event) == "sys.excepthook") {
    report_failed_import(arguments);
    on_uncaught(api.PyTuple_GetItem(arguments, 2), api.PyTuple_GetItem(arguments, 3));
  }
  return 0;
}

// The first Python that runs is the interpreter's own, before it can open a file.
int trace_start_up(Object* /*data*/, Object* /*frame*/, int event, Object* /*argument*/) {
  constexpr int call_event = 0;
  if (event != call_event || api.Py_IsInitialized() == 0 || !is_ready()) return 0;
  api.PyEval_SetTrace(nullptr, nullptr);
  for (const Copy& copy : the<Copies>().all) {
    if (copy.is_initialized == api.Py_IsInitialized) start_work(copy);
  }
  return 0;
}

int on_first_instruction(void* copy) {
  if (running != nullptr) return 0;
  load_api(static_cast<const Copy*>(copy)->library);
  api.PyEval_SetTrace(trace_start_up, nullptr);
  return 0;
}

// An audit hook is the only callback that can be set before the interpreter starts. The versions
// that have none take a pending call that early, which would crash the later ones.
void wait_for_start(Copy& copy) {
  if (auto* add_hook = find<int(AuditHook*, void*)>(copy, "PySys_AddAuditHook")) {
    note_hooks_allocator(copy.library);
    add_hook(on_audit_event, &copy);
    return;
  }
  struct Status {
    std::array<void*, 4> unread;
  };
  // Otherwise 3.7 would clear its list of calls when it starts.
  if (auto* prepare = find<Status()>(copy, "_PyRuntime_Initialize")) prepare();
  find<int(PendingCall*, void*)>(copy, "Py_AddPendingCall")(on_first_instruction, &copy);
}

bool consider(void* library) {
  auto& copies = the<Copies>();
  Copy copy{.library = library};
  copy.is_initialized = find<int()>(copy, "Py_IsInitialized");
  if (copy.is_initialized == nullptr) return false;
  if (std::ranges::count(copies.all, copy.is_initialized, &Copy::is_initialized) > 0) return true;
  copies.all.push_back(copy);
  if (layout_of(library) != nullptr && copy.is_initialized() != 0) {
    // After an attach. This thread has no GIL, and a hook could never be taken out again.
    running = &copies.all.back();
    load_api(library);
    api.Py_AtExit(after_finalization);
  } else if (layout_of(library) != nullptr) {
    wait_for_start(copies.all.back());
  } else if (auto* version = find<const char*()>(copy, "Py_GetVersion")) {
    const std::string_view text = version();
    copies.unsupported_version = text.substr(0, text.find(' '));
  }
  return true;
}

// A library that a host has opened is not in the global scope yet, and may never be.
void consider_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        if (std::strstr(info->dlpi_name, "libpython") != nullptr) {
          static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
        }
        return 0;
      },
      &paths);
  for (const std::string& path : paths) {
    if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) consider(library);
  }
}

}  // namespace

bool find_interpreter() {
  auto& copies = the<Copies>();
  // The code of any later copy is bound to the global one's variables, and must not be called.
  if (!copies.one_is_global && running == nullptr) {
    copies.one_is_global = consider(RTLD_DEFAULT);
    if (!copies.one_is_global) consider_libraries();
    dlerror();  // the program must not see our failed look-ups
  }
  if (!copies.unsupported_version.empty() && is_linked()) {
    report({.event = Event::python_unsupported,
            .text = std::exchange(copies.unsupported_version, {})});
  }
  return !copies.all.empty();
}

bool is_running() {
  return running != nullptr;
}

}  // namespace sonde::agent::python
