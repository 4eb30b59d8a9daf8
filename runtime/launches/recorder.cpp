// A launch costs a walk of the thread's stacks. Sonde is asked only about a stack that is new, and
// reads it from outside; gdb has no part in it.
#include "runtime/launches/recorder.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "runtime/agent/link.h"
#include "runtime/agent/python/api.h"
#include "runtime/agent/python/python.h"
#include "runtime/agent/support.h"

extern "C" {
__attribute__((visibility("default"))) constinit sonde::launches::Log sonde_agent_launches;
}

namespace sonde::launches {
namespace {

struct Names {
  std::mutex lock;
  std::unordered_set<std::string> texts;  // never dropped: records point into them
  std::unordered_map<const void*, const char*> by_handle;
};

constinit std::array<std::atomic<std::uint64_t>, most_stacks> known_stacks{};
thread_local int calls_under_way = 0;

void mix(std::uint64_t& key, std::uint64_t word) {
  key = (key ^ word) * 0x9e3779b97f4a7c15U;
  key ^= key >> 32U;
}

template <class T = std::uint64_t>
T read(std::uint64_t base, cpython::Offset offset) {
  T value{};
  std::memcpy(&value, reinterpret_cast<const char*>(base) + offset,
              sizeof value);  // NOLINT(*to-ptr)
  return value;
}

// This needs no GIL: a thread's own frames stand still while it is in C. False if they can't be
// found.
bool mix_python_frames(std::uint64_t& key) {
  if (!agent::python::is_running()) return true;
  static auto* const own_state =
      reinterpret_cast<std::uint64_t (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  if (own_state == nullptr) return false;
  const std::uint64_t state = own_state();
  if (state == 0) return true;
  const cpython::Layout& at = agent::python::api.layout;
  std::uint64_t frame = cpython::present(at.thread.frame)
                            ? read(state, at.thread.frame)
                            : read(read(state, at.thread.cframe), at.cframe.frame);
  for (; frame != 0; frame = read(frame, at.frame.previous)) {
    if (cpython::present(at.frame.first_shim_owner) &&
        read<std::uint8_t>(frame, at.frame.owner) >= at.frame.first_shim_owner) {
      continue;
    }
    // Code that is freed can leave its address to other code.
    const std::uint64_t code = read(frame, at.frame.code) & ~at.frame.reference_tag_bits;
    mix(key, code);
    mix(key, read(code, at.code.file));
    mix(key, read<std::uint32_t>(code, at.code.first_line));
    mix(key, cpython::present(at.frame.instruction)
                 ? read(frame, at.frame.instruction)
                 : read<std::uint32_t>(frame, at.frame.instruction_index));
  }
  return true;
}

std::uint64_t key_of_stack(std::uint64_t serial) {
  // Sonde knows nothing of what a forked child's parent had told it.
  auto key = static_cast<std::uint64_t>(getpid());
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* into) {
        mix(*static_cast<std::uint64_t*>(into), _Unwind_GetIP(frame));
        return _URC_NO_REASON;
      },
      &key);
  if (!mix_python_frames(key)) mix(key, serial);
  return key;
}

void tell_sonde(const Record& record) {
  ucontext_t context{};
  getcontext(&context);
  const Sighting sighting{record.stack, record.name, reinterpret_cast<std::uint64_t>(&context),
                          pthread_self()};
  agent::ask(
      {.event = agent::Event::launching, .address = reinterpret_cast<std::uint64_t>(&sighting)});
}

Record& slot_of(std::uint64_t serial) {
  return sonde_agent_launches.records[serial % most_launches];
}

}  // namespace

void name_handle(const void* handle, const char* name) {
  auto& names = agent::the<Names>();
  const std::lock_guard held(names.lock);
  names.by_handle[handle] = name != nullptr ? names.texts.emplace(name).first->c_str() : nullptr;
}

const char* name_of(const void* handle) {
  auto& names = agent::the<Names>();
  const std::lock_guard held(names.lock);
  const auto found = names.by_handle.find(handle);
  return found != names.by_handle.end() ? found->second : nullptr;
}

bool is_following() {
  return calls_under_way == 0 && agent::is_linked() &&
         std::atomic_ref(sonde_agent_launches.follow).load();
}

Recording::Recording(Record record) {
  if (calls_under_way++ > 0 || !agent::is_linked()) return;
  const agent::KeptErrno kept;
  serial_ = ++std::atomic_ref(sonde_agent_launches.count);
  record.stack = key_of_stack(serial_);
  record.thread = static_cast<std::int32_t>(syscall(SYS_gettid));
  record.in_call = true;
  std::atomic<std::uint64_t>& known = known_stacks[record.stack % most_stacks];
  if (known != record.stack || std::atomic_ref(sonde_agent_launches.announce).load()) {
    tell_sonde(record);
    known = record.stack;
  }
  Record& slot = slot_of(serial_);
  std::atomic_ref(slot.serial) = 0;
  slot = record;
  std::atomic_ref(slot.serial) = serial_;
}

Recording::~Recording() {
  --calls_under_way;
  if (serial_ != 0 && slot_of(serial_).serial == serial_) slot_of(serial_).in_call = false;
}

}  // namespace sonde::launches
