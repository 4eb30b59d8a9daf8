#include "replay/write_log.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "replay/recording.h"
#include "replay/writers.h"

namespace sonde_cpu::replay {
namespace {

constexpr std::uint64_t generation_step = std::uint64_t{1} << 40;
// A launch that writes less than this keeps to small pages.
constexpr std::uint64_t small_log_bytes = 2 << 20;
// The ring moves on by this share of itself at a time.
constexpr std::uint64_t parts_of_ring = 16;

void* memory_of(const abi::Write& write) {
  return reinterpret_cast<void*>(write.address);
}

// The commonest size gets a plain load.
std::uint64_t bytes_at(const abi::Write& write) {
  std::uint64_t bytes = 0;
  if (write.size == sizeof(std::uint32_t)) {
    std::memcpy(&bytes, memory_of(write), sizeof(std::uint32_t));
  } else {
    std::memcpy(&bytes, memory_of(write), write.size);
  }
  return bytes;
}

// Memory that can be read but not written has faulted, and so has not changed.
void put_back(const abi::Write& write, const void* bytes) {
  if (std::memcmp(memory_of(write), bytes, write.size) != 0)
    std::memcpy(memory_of(write), bytes, write.size);
}

}  // namespace

WriteLog::WriteLog(std::uint64_t bytes) : capacity_(bytes / sizeof(abi::Write)) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return;
  ring_ = static_cast<abi::Write*>(memory);
  madvise(memory, bytes, MADV_DONTDUMP);
  if (bytes > small_log_bytes)
    madvise(static_cast<char*>(memory) + small_log_bytes, bytes - small_log_bytes, MADV_HUGEPAGE);
  shown.writes = reinterpret_cast<std::uint64_t>(memory);
  shown.capacity = capacity_;
}

WriteLog::~WriteLog() {
  if (ring_ != nullptr) munmap(ring_, capacity_ * sizeof *ring_);
}

abi::Write& WriteLog::record(std::uint64_t number) const {
  return ring_[number % capacity_];
}

void WriteLog::clear() {
  shown.write_count = shown.first_write = slot_ = end_ = handed_over_ = 0;
  limit_ = capacity_;
  user_sites_ = {};
  generation_ += generation_step;
}

std::uint64_t WriteLog::oldest() const {
  return shown.first_write;
}

bool WriteLog::is_readable(std::uint64_t address) {
  std::uint64_t& slot = readable_[(address >> page_shift) % page_slots];
  if (slot == tag_of(address)) return true;
  char byte = 0;
  const iovec to = {&byte, 1};
  const iovec from = {reinterpret_cast<void*>(address), 1};
  if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != 1) return false;
  slot = tag_of(address);
  return true;
}

void WriteLog::make_room() {
  shown.first_write += capacity_ / parts_of_ring;
  limit_ = shown.first_write + capacity_;
  for (; handed_over_ < shown.first_write; ++handed_over_) writers::note(record(handed_over_));
}

bool WriteLog::add(abi::Write write, std::uint64_t size, const module_abi::Point& point,
                   const CallRegisters& registers, bool is_replay) {
  write.site = user_sites_.find(point, registers);
  for (const std::uint64_t end = write.address + size; write.address != end;
       write.address += write.size) {
    write.size = static_cast<std::uint16_t>(std::min(end - write.address, sizeof write.old_bytes));
    if (!is_readable(write.address) || !is_readable(write.address + write.size - 1)) break;
    write.old_bytes = bytes_at(write);
    if (is_replay) {
      const abi::Write& known = ring_[slot_];
      if (shown.write_count >= end_ || known.address != write.address ||
          known.old_bytes != write.old_bytes)
        return false;
    } else {
      if (shown.write_count == limit_) make_room();
      ring_[slot_] = write;
    }
    slot_ = ++shown.write_count % capacity_;
  }
  return true;
}

bool WriteLog::can_undo(std::uint64_t count) {
  generation_ += generation_step;
  for (; count < shown.write_count; ++count) {
    const abi::Write& write = record(count);
    if (!is_readable(write.address) || !is_readable(write.address + write.size - 1)) return false;
  }
  return true;
}

void WriteLog::undo(std::uint64_t count) {
  end_ = std::max(end_, shown.write_count);
  while (shown.write_count > count) {
    const abi::Write& write = record(--shown.write_count);
    put_back(write, &write.old_bytes);
  }
  slot_ = shown.write_count % capacity_;
}

void WriteLog::cut() {
  end_ = 0;
}

void WriteLog::hand_over() {
  if (!writers::is_on()) return;
  for (std::uint64_t number = handed_over_; number < shown.write_count; ++number)
    writers::note(record(number));
}

void WriteLog::note_final_bytes() {
  final_count_ = shown.write_count;
  for (std::uint64_t left = final_count_ - oldest(), slot = slot_; left != 0; --left) {
    slot = (slot == 0 ? capacity_ : slot) - 1;
    ring_[slot].final_bytes = bytes_at(ring_[slot]);
  }
}

bool WriteLog::has_final_bytes() {
  if (shown.write_count != final_count_ || !can_undo(oldest())) return false;
  for (std::uint64_t number = oldest(); number < final_count_; ++number) {
    if (bytes_at(record(number)) != record(number).final_bytes) return false;
  }
  return true;
}

void WriteLog::restore_final_bytes() {
  for (shown.write_count = oldest(); shown.write_count < final_count_; ++shown.write_count)
    put_back(record(shown.write_count), &record(shown.write_count).final_bytes);
  slot_ = shown.write_count % capacity_;
}

}  // namespace sonde_cpu::replay
