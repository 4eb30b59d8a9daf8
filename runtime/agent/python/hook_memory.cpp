#include "runtime/agent/python/hook_memory.h"

#include <dlfcn.h>

namespace sonde::agent::python {
namespace {

// PyMemAllocatorEx.
struct RawAllocator {
  void* context;
  void* allocate;
  void* allocate_zeroed;
  void* reallocate;
  void (*release)(void* context, void* block);
};
using AllocatorAccess = void(int domain, RawAllocator* allocator);
constexpr int raw_domain = 0;

// The start of _Py_AuditHookEntry.
struct HookRecord {
  HookRecord* next;
  AuditHook* hook;
};

RawAllocator at_addition;
RawAllocator at_clearing;
AuditHook* own_hook = nullptr;
AllocatorAccess* set_allocator = nullptr;

AllocatorAccess* allocator_access(void* library, const char* name) {
  return reinterpret_cast<AllocatorAccess*>(dlsym(library, name));
}

// No block is shorter than a record, once its allocator has rounded it up.
void release_block(void* context, void* block) {
  if (block == nullptr || static_cast<HookRecord*>(block)->hook != own_hook) {
    at_clearing.release(context, block);
    return;
  }
  set_allocator(raw_domain, &at_clearing);
  at_addition.release(at_addition.context, block);
}

}  // namespace

void note_hooks_allocator(void* library) {
  allocator_access(library, "PyMem_GetAllocator")(raw_domain, &at_addition);
}

void free_hook_as_allocated(void* library, AuditHook* hook) {
  RawAllocator current{};
  allocator_access(library, "PyMem_GetAllocator")(raw_domain, &current);
  if (current.release == at_addition.release || current.release == release_block) return;
  at_clearing = current;
  own_hook = hook;
  set_allocator = allocator_access(library, "PyMem_SetAllocator");
  current.release = release_block;
  set_allocator(raw_domain, &current);
}

}  // namespace sonde::agent::python
