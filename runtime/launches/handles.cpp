#include "runtime/launches/handles.h"

#include <atomic>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "runtime/agent/support.h"
#include "runtime/launches/hooks.h"
#include "runtime/launches/per_thread.h"

namespace sonde::launches {
namespace {

struct KnownKernel {
  KernelFacts facts;
  bool was_asked_about = false;
};

struct KnownKernels {
  std::mutex lock;
  std::unordered_set<std::string> names;
  std::unordered_map<const char*, std::vector<std::vector<Parameter>>> layouts;  // by name
  std::unordered_map<const void*, KnownKernel> by_handle;

  const char* keep(const char* name) {
    return name != nullptr ? names.emplace(name).first->c_str() : nullptr;
  }
  // A program that loads a module again and again must not make this grow.
  std::span<const Parameter> keep(const char* name, std::vector<Parameter> layout) {
    std::vector<std::vector<Parameter>>& kept = layouts[name];
    const auto same = std::ranges::find(kept, layout);
    return same != kept.end() ? *same : kept.emplace_back(std::move(layout));
  }
};

// A handle can be freed, and then come back for another kernel.
constinit std::atomic<std::uint64_t> namings = 1;

struct RecentKernel {
  const void* handle = nullptr;
  KernelFacts facts;
  std::uint64_t namings = 0;
};
struct RecentKernels : std::array<RecentKernel, 1021> {};

// CUDA has these from 12.4 on.
constinit std::array cuda_names = {Real("cuFuncGetName"), Real("cuKernelGetName")};
constinit std::array cuda_parameters = {Real("cuFuncGetParamInfo"), Real("cuKernelGetParamInfo")};
constinit Real hip_function_name("hipKernelNameRef");
constinit Real hip_stub_name("hipKernelNameRefByPtr");

const char* ask_name(const void* handle, HandleKind kind) {
  const char* name = nullptr;
  if (kind == HandleKind::cuda) {
    for (Real& ask : cuda_names) {
      if (ask(&name, handle) == 0) return name;
    }
    return nullptr;
  }
  void* address = (kind == HandleKind::hip_stub ? hip_stub_name : hip_function_name).address();
  auto* ask = reinterpret_cast<const char* (*)(const void*, void*)>(address);
  return ask != nullptr ? ask(handle, nullptr) : nullptr;
}

std::vector<Parameter> ask_parameters(const void* handle) {
  std::vector<Parameter> layout;
  for (Real& ask : cuda_parameters) {
    std::size_t offset = 0;
    std::size_t size = 0;
    while (ask(handle, layout.size(), &offset, &size) == 0)
      layout.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(size)});
    if (!layout.empty()) break;
  }
  return layout;
}

}  // namespace

void name_handle(const void* handle, const char* name) {
  auto& known = agent::the<KnownKernels>();
  const std::lock_guard held(known.lock);
  KnownKernel& kernel = known.by_handle[handle];
  name = known.keep(name);
  // Some programs look their kernel up for every launch. A mangled name fixes the parameters.
  if (name != nullptr && name == kernel.facts.name && std::string_view(name).starts_with("_Z"))
    return;
  kernel = {.facts = {.name = name}};
  ++namings;
}

const char* name_of(const void* handle) {
  auto& known = agent::the<KnownKernels>();
  const std::lock_guard held(known.lock);
  const auto found = known.by_handle.find(handle);
  return found != known.by_handle.end() ? found->second.facts.name : nullptr;
}

KernelFacts facts_of(const void* handle, HandleKind kind) {
  if (handle == nullptr) return {};
  auto& recents = own<RecentKernels>();
  RecentKernel& recent = recents[reinterpret_cast<std::uintptr_t>(handle) % recents.size()];
  const std::uint64_t now = namings;
  if (recent.handle == handle && recent.namings == now) return recent.facts;
  auto& known = agent::the<KnownKernels>();
  std::unique_lock held(known.lock);
  KnownKernel kernel = known.by_handle[handle];
  if (!kernel.was_asked_about) {
    // The driver has locks of its own, and its callbacks may come back here.
    held.unlock();
    const char* name = kernel.facts.name != nullptr ? kernel.facts.name : ask_name(handle, kind);
    std::vector<Parameter> layout;
    if (kind == HandleKind::cuda) layout = ask_parameters(handle);
    held.lock();
    name = known.keep(name);
    kernel = known.by_handle[handle] = {{name, known.keep(name, std::move(layout))}, true};
  }
  recent = {handle, kernel.facts, now};
  return recent.facts;
}

}  // namespace sonde::launches
