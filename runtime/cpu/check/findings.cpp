#include "check/findings.h"

#include "check/modules.h"
#include "check/tensors.h"
#include "engine/text.h"

namespace sonde_cpu {
namespace {

std::string describe_memory(const Memory& memory) {
  const std::string size = describe_bytes(memory.size);
  if (const arena::Region* region = arena::region_at(memory.start); region && region->is_array)
    return format("the NumPy array at %#lx (%s)", memory.start, size.c_str());
  if (memory.kind == Memory::Kind::allocation)
    return format("the allocation of %s at %#lx", size.c_str(), memory.start);
  if (*memory.name == '\0') return format("dynamic shared memory (%s)", size.c_str());
  const char* space = memory.kind == Memory::Kind::shared ? "shared " : "";
  return format("%s`%s` (%s)", memory.kind == Memory::Kind::local ? "local " : space, memory.name,
                size.c_str());
}

}  // namespace

std::string describe_bytes(std::uint64_t count) {
  return format("%lu byte%s", count, count == 1 ? "" : "s");
}

std::string describe(const Access& access, const Memory& memory) {
  const char* verb = access.writes ? "write" : "read";
  if (access.has(module_abi::is_atomic) && access.reads && access.writes) verb = "atomic update";
  const std::string size = describe_bytes(access.size);
  if (memory.start == 0)
    return format("%s of %s at %#lx, in no allocation", verb, size.c_str(), access.address);
  const auto offset = static_cast<long>(access.address - memory.start);
  if (const std::optional<TensorLabel> label = label_of_tensor(memory.start)) {
    // The debugger puts a variable's name in place of "the tensor at ADDRESS".
    const long element = label->element_size;
    return format("%s of element %ld of the tensor at %#lx (%s)", verb,
                  (offset < 0 ? offset - element + 1 : offset) / element, memory.start,
                  label->text.c_str());
  }
  return format("%s of %s at offset %ld of %s", verb, size.c_str(), offset,
                describe_memory(memory).c_str());
}

Report out_of_bounds(const Access& access, const Memory& memory) {
  return {Check::bounds, "out of bounds: " + describe(access, memory)};
}

Report used_after_free(const Access& access, const Memory& memory) {
  return {Check::lifetime, "use after free: " + describe(access, memory)};
}

Report stream_hazard(const Access& access, const Memory& memory, const std::string& present,
                     const Hazard& hazard) {
  const Place other = modules::place_of_site(hazard.site);
  const std::string line = other.file != nullptr ? " at " + describe(other) : "";
  return {.check = Check::stream,
          .description = format(
              "missing synchronisation: %s by %s, and an earlier %s%s by %s, which nothing has "
              "waited for",
              describe(access, memory).c_str(), present.c_str(), hazard.wrote ? "write" : "read",
              line.c_str(), order::describe(*hazard.work).c_str()),
          .other = other};
}

}  // namespace sonde_cpu
