// The hooks run inside malloc and free, often without the GIL. So they take no lock, allocate
// nothing, and read only the calling thread's own frames, which can't change meanwhile.
#include "runtime/agent/python/allocations.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <functional>
#include <string_view>

#include "runtime/agent/paths.h"
#include "runtime/agent/python/api.h"
#include "runtime/agent/python/python.h"

namespace sonde::agent::python {
namespace {

using cpython::present;

// A file's slot, above a line. 0 is unknown.
using PackedLine = std::uint32_t;
constexpr unsigned line_bits = 20;

struct FileSlot {
  std::atomic<std::size_t> hash;
  std::array<char, 504> path;
};
struct BlockSlot {
  std::atomic<std::uint64_t> start;
  PackedLine allocated;
  PackedLine freed;
};
// Only the pages that are used take memory. A block that loses its slot is merely unknown.
struct AllocationTables {
  std::array<FileSlot, std::size_t{1} << (32 - line_bits)> files;
  std::array<BlockSlot, std::size_t{1} << 26U> blocks;
};
AllocationTables* allocation_tables = nullptr;

// Neighbouring blocks get neighbouring slots.
BlockSlot& slot_of(std::uint64_t start) {
  constexpr std::uint64_t scatter = 0x9e3779b1;
  auto& blocks = allocation_tables->blocks;
  return blocks[((start >> 5U) + (start >> 30U) * scatter) % blocks.size()];
}

PackedLine packed(std::string_view path, int line) {
  constexpr std::size_t most_probes = 16;
  auto& files = allocation_tables->files;
  const std::size_t hash = std::hash<std::string_view>()(path) | 1U;
  if (line <= 0 || line >= 1 << line_bits) return 0;
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    const std::size_t index = (hash / 2 + probe) % files.size();
    FileSlot& slot = files[index];
    std::size_t seen = 0;
    if (slot.hash.compare_exchange_strong(seen, hash)) {
      path.substr(path.size() - std::min(path.size(), slot.path.size() - 1))
          .copy(slot.path.data(), slot.path.size() - 1);
    } else if (seen != hash) {
      continue;
    }
    return static_cast<PackedLine>(index << line_bits) + static_cast<PackedLine>(line);
  }
  return 0;
}

RuntimeError::PythonLine unpacked(PackedLine line) {
  if (line == 0) return {};
  return {reinterpret_cast<std::uint64_t>(allocation_tables->files[line >> line_bits].path.data()),
          line % (1U << line_bits)};
}

// Asking the interpreter for UTF-8 could allocate.
std::string_view file_name_of(Object* code, std::array<char, 1024>& buffer) {
  const cpython::TextLayout& at = api.layout.text;
  auto* name = field<Object*>(code, api.layout.code.file);
  if (api.layout.major == 2) return api.PyBytes_AsString(name);
  const std::uint32_t state =
      field<std::uint32_t>(name, at.state) >> static_cast<unsigned>(at.kind_shift);
  const auto length = field<std::size_t>(name, at.length);
  constexpr std::uint32_t compact = 8;
  constexpr std::uint32_t ascii = 16;
  if ((state & compact) == 0) return {};
  if ((state & ascii) != 0) return {&field<char>(name, at.ascii_data), length};
  const std::size_t width = state % compact;
  std::size_t size = 0;
  for (std::size_t i = 0; i < length && size + 4 <= buffer.size(); ++i) {
    std::uint32_t point = 0;
    std::memcpy(&point, &field<char>(name, at.compact_data) + i * width, width);
    unsigned more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    buffer.at(size++) = static_cast<char>((more == 0 ? 0 : 0xff80U >> more) | point >> (6 * more));
    while (more-- > 0) buffer.at(size++) = static_cast<char>(0x80U | (point >> (6 * more) & 0x3fU));
  }
  return {buffer.data(), size};
}

int line_of(void* frame, Object* code) {
  const cpython::Layout& at = api.layout;
  if (!present(at.frame.instruction))
    return api.PyCode_Addr2Line(
        code, field<int>(frame, at.frame.instruction_index) * at.frame.instruction_index_bytes);
  const char* bytecode = &field<char>(code, at.code.bytecode);
  if (present(at.frame.bytecode_copy))
    bytecode =
        field<char**>(code, at.code.bytecode_copies)[1 + field<int>(frame, at.frame.bytecode_copy)];
  return api.PyCode_Addr2Line(
      code, static_cast<int>(field<char*>(frame, at.frame.instruction) - bytecode));
}

// The user's innermost line on this thread.
PackedLine current_line() {
  // Looking up the interpreter's functions allocates too, and these two are the last to be set.
  const bool has_api = api.layout.major != 0 && api.PyBytes_AsString != nullptr;
  if (!is_running() || !has_api || api.Py_IsInitialized() == 0) return 0;
  const cpython::Layout& at = api.layout;
  ThreadState* thread = api.PyGILState_GetThisThreadState();
  if (thread == nullptr) return 0;
  void* frame = present(at.thread.frame)
                    ? field<void*>(thread, at.thread.frame)
                    : field<void*>(field<void*>(thread, at.thread.cframe), at.cframe.frame);
  std::array<char, 1024> buffer;  // NOLINT(*member-init)
  for (; frame != nullptr; frame = field<void*>(frame, at.frame.previous)) {
    if (present(at.frame.first_shim_owner) &&
        field<std::uint8_t>(frame, at.frame.owner) >= at.frame.first_shim_owner)
      continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto* code = reinterpret_cast<Object*>(field<std::uintptr_t>(frame, at.frame.code) &
                                           ~at.frame.reference_tag_bits);
    const std::string_view file =
        code != nullptr && code != api.none ? file_name_of(code, buffer) : "";
    if (!file.empty() && is_user_python(file)) return packed(file, line_of(frame, code));
  }
  return 0;
}

void note_allocation(const void* block, std::size_t /*size*/) {
  const auto start = reinterpret_cast<std::uint64_t>(block);
  BlockSlot& slot = slot_of(start);
  slot.allocated = current_line();
  slot.freed = 0;
  slot.start = start;
}

void note_release(const void* block) {
  const auto start = reinterpret_cast<std::uint64_t>(block);
  BlockSlot& slot = slot_of(start);
  // At a second free, the report is about the first.
  if (slot.start == start && slot.freed == 0) slot.freed = current_line();
}

}  // namespace

void record_allocations(InstallHooks* install) {
  void* memory = mmap(nullptr, sizeof(AllocationTables), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return;
  madvise(memory, sizeof(AllocationTables), MADV_DONTDUMP);
  madvise(memory, sizeof(AllocationTables), MADV_NOHUGEPAGE);
  allocation_tables = static_cast<AllocationTables*>(memory);
  install(note_allocation, note_release);
}

void find_allocation(std::uint64_t block, RuntimeError::PythonLine& allocated,
                     RuntimeError::PythonLine& freed) {
  if (allocation_tables == nullptr || block == 0 || slot_of(block).start != block) return;
  allocated = unpacked(slot_of(block).allocated);
  freed = unpacked(slot_of(block).freed);
}

}  // namespace sonde::agent::python
