// A throw's callers are noted as it starts. Its object is destroyed as its last handler ends, and
// if that handler has set a Python error, the two belong together. So no binding needs to be known.
#include "runtime/agent/python/throws.h"
#include "runtime/agent/arch/arch.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <ctime>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/agent/link.h"
#include "runtime/agent/python/python.h"
#include "runtime/agent/python/watch.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

using Destructor = void(void*);
using Raiser = _Unwind_Reason_Code(_Unwind_Exception*);

// The end of the Itanium C++ ABI's __cxa_exception. The thrown object follows it.
struct ExceptionHeader {
  const void* type_info;
  Destructor* destructor;
  std::array<void*, 8> unread;
  _Unwind_Exception unwinding;
};
// "GNUCC++\0" and "CLNGC++\0". A rethrown exception_ptr has a 1 for the last byte.
constexpr std::array<std::uint64_t, 2> first_throw_classes = {0x474e5543432b2b00,
                                                              0x434c4e47432b2b00};

struct ThrowSite {
  const void* type_info = nullptr;
  std::array<std::uint64_t, 12> callers{};
  std::size_t depth = 0;
};

// Throwing takes no lock and no memory. With no free place, an exception goes unnoted.
struct InFlight {
  std::atomic<void*> object = nullptr;
  Destructor* destructor = nullptr;
  ThrowSite site;
};
constinit std::array<InFlight, 64> in_flight;

// No reference is kept, so the text tells a message from a later one at its address.
struct Translated {
  const Object* message = nullptr;
  std::size_t text_hash = 0;
  ThrowSite site;
};
// Guarded by the table lock.
constinit std::array<Translated, 32> translated;
std::size_t translated_count = 0;

// Each copy of the runtime keeps the unwinder that the loader chose for it.
constinit std::array<std::atomic<Raiser*>, 4> raisers{};

Translated* find_translated(Object* message) {
  const std::size_t hash = std::hash<std::string_view>()(utf8_of(message));
  for (Translated& each : translated) {
    if (each.message == message && each.text_hash == hash) return &each;
  }
  return nullptr;
}

// Before 3.12 a pending error may be no more than its type and its text.
Ref message_of(Object* value) {
  if (!utf8_of(value).empty()) return Ref::to(value);
  const Ref arguments = checked(api.PyObject_GetAttrString(value, "args"));
  const long count = arguments ? api.PyTuple_Size(arguments.get()) : 0;
  Object* first = count > 0 ? api.PyTuple_GetItem(arguments.get(), 0) : nullptr;
  api.PyErr_Clear();
  return utf8_of(first).empty() ? Ref() : Ref::to(first);
}

void tie_to_pending_error(const ThrowSite& site) {
  if (!is_running() || !holds_gil()) return;
  const KeptErrno kept;
  Object* type = nullptr;
  Object* value = nullptr;
  Object* traceback = nullptr;
  api.PyErr_Fetch(&type, &value, &traceback);
  // An error with a traceback began in Python, and C++ has only carried it.
  if (const Ref message = value != nullptr && traceback == nullptr ? message_of(value) : Ref()) {
    const std::scoped_lock lock(table_lock());
    Translated* place = find_translated(message.get());
    if (place == nullptr) place = &translated.at(translated_count++ % translated.size());
    *place = {message.get(), std::hash<std::string_view>()(utf8_of(message.get())), site};
  }
  api.PyErr_Restore(type, value, traceback);
}

void destroy_thrown(void* object) {
  for (InFlight& each : in_flight) {
    if (each.object != object) continue;
    Destructor* own = each.destructor;
    tie_to_pending_error(each.site);
    each.object = nullptr;
    if (own != nullptr) own(object);
    return;
  }
}

_Unwind_Reason_Code note_caller(_Unwind_Context* context, void* data) {
  auto& site = *static_cast<ThrowSite*>(data);
  site.callers.at(site.depth++) = _Unwind_GetIP(context);
  return site.depth < site.callers.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// Noting the callers costs more than the throw does. So once a type has been thrown a thousand
// times in a rush, only one of its throws in each interval is noted.
bool is_affordable(const void* type_info) {
  constexpr std::int64_t interval = 200'000;  // in nanoseconds
  constexpr std::int64_t credit = 1000 * interval;
  static constinit std::array<std::atomic<std::int64_t>, 61> paid_until{};
  auto& own = paid_until.at(reinterpret_cast<std::uintptr_t>(type_info) % paid_until.size());
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  const std::int64_t now = time.tv_sec * 1'000'000'000 + time.tv_nsec;
  const std::int64_t next = std::max(own.load(std::memory_order_relaxed), now) + interval;
  if (next > now + credit) return false;
  own.store(next, std::memory_order_relaxed);
  return true;
}

__attribute__((noinline)) void note_throw(_Unwind_Exception* unwinding) {
  if (!is_linked() || !is_running() ||
      std::ranges::count(first_throw_classes, unwinding->exception_class) == 0) {
    return;
  }
  void* object = unwinding + 1;
  ExceptionHeader& header = static_cast<ExceptionHeader*>(object)[-1];
  if (header.destructor == destroy_thrown) return;  // libc++ is throwing it again
  if (!is_affordable(header.type_info)) return;
  for (InFlight& each : in_flight) {
    void* free = nullptr;
    if (!each.object.compare_exchange_strong(free, object)) continue;
    each.site = {.type_info = header.type_info};
    _Unwind_Backtrace(note_caller, &each.site);
    each.destructor = std::exchange(header.destructor, destroy_thrown);
    return;
  }
}

template <std::size_t copy>
_Unwind_Reason_Code raise_noted(_Unwind_Exception* unwinding) {
  note_throw(unwinding);
  return raisers[copy].load()(unwinding);
}
constexpr std::array<Raiser*, raisers.size()> noting_raisers = {raise_noted<0>, raise_noted<1>,
                                                                raise_noted<2>, raise_noted<3>};

constexpr const char* raiser_name = "_Unwind_RaiseException";

class RuntimeLibrary {
 public:
  explicit RuntimeLibrary(const dl_phdr_info& info)
      : base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  // Taking the name instead would leave the agent to guess which unwinder was meant.
  void redirect_raiser() const {
    Raiser** slot = find_slot();
    if (slot == nullptr || std::ranges::count(noting_raisers, *slot) > 0) return;
    const bool is_lazy = lies_in(PT_LOAD, reinterpret_cast<std::uintptr_t>(*slot));
    Raiser* own = is_lazy ? reinterpret_cast<Raiser*>(dlsym(RTLD_DEFAULT, raiser_name)) : *slot;
    if (own == nullptr) dlerror();  // the program must not see our failed look-up
    for (std::size_t copy = 0; own != nullptr && copy < raisers.size(); ++copy) {
      Raiser* known = nullptr;
      if (!raisers.at(copy).compare_exchange_strong(known, own) && known != own) continue;
      store(slot, noting_raisers.at(copy));
      return;
    }
  }

 private:
  template <class T>
  static T* at(std::uintptr_t address) {
    return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  [[nodiscard]] bool lies_in(Elf64_Word type, std::uintptr_t address) const {
    return std::ranges::any_of(segments_, [&](const Elf64_Phdr& each) {
      return each.p_type == type && address - base_ - each.p_vaddr < each.p_memsz;
    });
  }

  // The loader has made the addresses among these absolute.
  [[nodiscard]] std::uintptr_t dynamic_entry(Elf64_Sxword tag) const {
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (auto* entry = at<Elf64_Dyn>(base_ + segment.p_vaddr); entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == tag) return entry->d_un.d_val;
      }
    }
    return 0;
  }

  [[nodiscard]] Raiser** find_slot() const {
    if (!lies_in(PT_LOAD, dynamic_entry(DT_SYMTAB))) return nullptr;
    const auto* symbols = at<const Elf64_Sym>(dynamic_entry(DT_SYMTAB));
    const char* names = at<const char>(dynamic_entry(DT_STRTAB));
    for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
      for (const Elf64_Rela& each : std::span(at<const Elf64_Rela>(dynamic_entry(table)),
                                              dynamic_entry(size) / sizeof(Elf64_Rela))) {
        if (arch::is_function_slot(ELF64_R_TYPE(each.r_info)) &&
            std::strcmp(names + symbols[ELF64_R_SYM(each.r_info)].st_name, raiser_name) == 0) {
          return at<Raiser*>(base_ + each.r_offset);
        }
      }
    }
    return nullptr;
  }

  void store(Raiser** slot, Raiser* raiser) const {
    const auto page_size = static_cast<std::uintptr_t>(getpagesize());
    const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(slot) & ~(page_size - 1);
    // The loader leaves a last, partial page writable.
    const bool is_protected = lies_in(PT_GNU_RELRO, page + page_size - 1);
    if (is_protected && mprotect(at<void>(page), page_size, PROT_READ | PROT_WRITE) != 0) return;
    __atomic_store_n(slot, raiser, __ATOMIC_RELEASE);
    if (is_protected) mprotect(at<void>(page), page_size, PROT_READ);
  }

  std::uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
};

}  // namespace

void watch_throws() {
  std::vector<RuntimeLibrary> runtimes;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        const std::string_view path = info->dlpi_name;
        const std::string_view name = path.substr(path.rfind('/') + 1);
        if (name.starts_with("libstdc++") || name.starts_with("libc++")) {
          static_cast<std::vector<RuntimeLibrary>*>(list)->emplace_back(*info);
        }
        return 0;
      },
      &runtimes);
  for (const RuntimeLibrary& runtime : runtimes) runtime.redirect_raiser();
}

std::optional<Throw> throw_behind(Object* message) {
  const std::scoped_lock lock(table_lock());
  const Translated* found = find_translated(message);
  if (found == nullptr) return std::nullopt;
  const std::span callers(found->site.callers.data(), found->site.depth);
  return Throw{.type_info = reinterpret_cast<std::uint64_t>(found->site.type_info),
               .callers = {callers.begin(), callers.end()}};
}

}  // namespace sonde::agent::python
