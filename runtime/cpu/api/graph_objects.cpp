// What a graph owns besides its nodes: conditions, and references to the user's objects.
#include <atomic>

#include "api/graphs.h"

namespace sonde_cpu {
namespace {

struct UserObjects {
  struct Entry {
    Owned object;
    std::uint64_t references;  // the user's; a graph's is a copy of `object`
  };

  std::map<cudaUserObject_t, Entry> held;
  std::map<cudaUserObject_t, std::weak_ptr<void>> living;
  std::uintptr_t last = 0x100;
};

// Adds to the user's references, and gives the object.
cudaError_t count_references(cudaUserObject_t handle, std::int64_t change, Owned& object) {
  const Locked<UserObjects> all;
  if (all->living.contains(handle)) object = all->living[handle].lock();
  if (!object) return noted(cudaErrorInvalidValue);
  const auto now = static_cast<std::int64_t>(all->held[handle].references) + change;
  if (now >= 0) all->held[handle] = {object, static_cast<std::uint64_t>(now)};
  if (all->held[handle].references == 0) all->held.erase(handle);
  return noted(require(now >= 0));
}

}  // namespace
}  // namespace sonde_cpu

using namespace sonde_cpu;

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph,
                                             unsigned int initial, unsigned int flags) {
  return with_graph(graph, [&](Graph& found) {
    const Condition condition = {initial, initial, flags == cudaGraphCondAssignDefault};
    found.conditions.push_back(std::make_shared<Condition>(condition));
    return give(handle, reinterpret_cast<std::uintptr_t>(found.conditions.back().get()));
  });
}

void cudaGraphSetConditional(cudaGraphConditionalHandle handle, unsigned int value) {
  std::atomic_ref(reinterpret_cast<Condition*>(handle)->value) = value;
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* data, cudaHostFn_t destroy,
                                 unsigned int references, unsigned int flags) {
  if (object == nullptr || destroy == nullptr || references == 0 ||
      flags != cudaUserObjectNoDestructorSync)
    return noted(cudaErrorInvalidValue);
  const Locked<UserObjects> all;
  cudaUserObject_t handle = *object = reinterpret_cast<cudaUserObject_t>(++all->last);
  const Owned owned(handle, [=](void*) {
    Locked<UserObjects>()->living.erase(handle);
    destroy(data);
  });
  all->held[handle] = {owned, references};
  all->living[handle] = owned;
  return cudaSuccess;
}

cudaError_t cudaUserObjectRetain(cudaUserObject_t object, unsigned int count) {
  Owned owned;
  return count_references(object, count, owned);
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned int count) {
  Owned owned;
  return count_references(object, -std::int64_t{count}, owned);
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object,
                                      unsigned int count, unsigned int flags) {
  Owned owned;
  if (const cudaError_t error = count_references(object, 0, owned)) return error;
  const cudaError_t error = with_graph(graph, [&](Graph& found) {
    for (unsigned int i = 0; i < count; ++i) found.user_objects.emplace(object, owned);
    return cudaSuccess;
  });
  const bool moves = error == cudaSuccess && flags == cudaGraphUserObjectMove;
  return moves ? cudaUserObjectRelease(object, count) : error;
}

cudaError_t cudaGraphReleaseUserObject(cudaGraph_t graph, cudaUserObject_t object,
                                       unsigned int count) {
  Owned owned;
  return with_graph(graph, [&](Graph& found) {
    if (found.user_objects.count(object) < count) return cudaErrorInvalidValue;
    for (unsigned int i = 0; i < count; ++i) owned = found.user_objects.extract(object).mapped();
    return cudaSuccess;
  });
}
