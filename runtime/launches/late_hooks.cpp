// In a program that Sonde has attached to, the GPU's functions were looked up long ago. The program
// calls them through pointers in its libraries' data: the dynamic linker's tables, and the CUDA
// runtime's. So each such pointer is made to point to the recorder's function of that name.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "runtime/launches/hooks.h"

namespace sonde::launches {
namespace {

using Word = std::uintptr_t;
using Redirections = std::map<Word, Word>;

Word word_of(const void* address) {
  return reinterpret_cast<Word>(address);
}

// cuGetProcAddress need not give the address that the driver exports.
void* entry_point_of(std::string name) {
  constexpr std::string_view per_thread = "_ptsz";
  int version = 12000;
  const bool is_per_thread = name.ends_with(per_thread);
  if (is_per_thread) name.resize(name.size() - per_thread.size());
  if (!name.starts_with("cu") || name.starts_with("cuGetProcAddress")) return nullptr;
  if (name.ends_with("_v2")) {
    name.resize(name.rfind('_'));
    version = 13000;
  }
  void* address = nullptr;
  Real& look_up = *hook_named("cuGetProcAddress_v2").real;
  look_up(name.c_str(), &address, version, std::uint64_t{is_per_thread ? 2U : 1U}, nullptr);
  return address;
}

Redirections redirections() {
  // With dlsym, what the program looks up from now on is seen too.
  Redirections found = {{word_of(real_dlsym_address()), word_of(reinterpret_cast<void*>(dlsym))}};
  for (const Hook& hook : all_hooks()) {
    // A compiler's sources are kept only for a program that Sonde started.
    if (hook.real->name().find("rtc") != std::string_view::npos) continue;
    if (hook.real->address() == nullptr) continue;
    found.emplace(word_of(hook.real->address()), word_of(hook.wrapper));
    if (void* entry = entry_point_of(std::string(hook.real->name())))
      found.emplace(word_of(entry), word_of(hook.wrapper));
  }
  return found;
}

bool holds(const dl_phdr_info& library, const ElfW(Phdr) & segment, Word address) {
  return address - (library.dlpi_addr + segment.p_vaddr) < segment.p_memsz;
}

// Another thread may be calling through the pointer, and gets one function or the other.
void replace(Word& pointer, Word wrapper, bool is_read_only) {
  const auto page_size = static_cast<Word>(getpagesize());
  void* page = reinterpret_cast<void*>(word_of(&pointer) / page_size * page_size);
  if (is_read_only && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return;
  std::atomic_ref(pointer).store(wrapper);
  if (is_read_only) mprotect(page, page_size, PROT_READ);
}

void redirect_in(const dl_phdr_info& library, const Redirections& redirections) {
  const std::span segments(library.dlpi_phdr, library.dlpi_phnum);
  const auto is_in_library = [&](Word address) {
    return std::ranges::any_of(segments, [&](const ElfW(Phdr) & each) {
      return each.p_type == PT_LOAD && holds(library, each, address);
    });
  };
  // The driver's own pointers, and the recorder's, must stay as they are.
  for (const auto& [real, wrapper] : redirections) {
    if (is_in_library(real) || is_in_library(wrapper)) return;
  }
  // The dynamic linker protects the whole pages of this segment.
  const auto relro = std::ranges::find(segments, PT_GNU_RELRO, &ElfW(Phdr)::p_type);
  const auto is_read_only = [&](Word address) {
    const Word page_end = address | (static_cast<Word>(getpagesize()) - 1);
    return relro != segments.end() && holds(library, *relro, page_end);
  };
  const Word lowest = redirections.begin()->first;
  const Word highest = redirections.rbegin()->first;
  for (const ElfW(Phdr) & segment : segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    const Word start = library.dlpi_addr + segment.p_vaddr;
    for (Word at = (start + sizeof at - 1) / sizeof at * sizeof at;
         at + sizeof at <= start + segment.p_memsz; at += sizeof at) {
      Word& pointer = *reinterpret_cast<Word*>(at);
      if (pointer < lowest || pointer > highest) continue;
      if (const auto found = redirections.find(pointer); found != redirections.end())
        replace(pointer, found->second, is_read_only(at));
    }
  }
}

__attribute__((constructor)) void hook_if_loaded_late() {
  // Preloaded, this library is in the program's own scope. RTLD_DEFAULT would find it either way.
  auto* look_up = reinterpret_cast<void* (*)(void*, const char*)>(real_dlsym_address());
  if (look_up(dlopen(nullptr, RTLD_LAZY), "sonde_agent_attach") != nullptr) return;
  Redirections found = redirections();
  dlerror();  // NOLINT(concurrency-mt-unsafe): the misses were ours
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* data) {
        redirect_in(*library, *static_cast<const Redirections*>(data));
        return 0;
      },
      &found);
}

}  // namespace
}  // namespace sonde::launches
