#include "check/history.h"

#include <emmintrin.h>
#include <sys/mman.h>

#include <bit>
#include <cstdlib>

namespace sonde_cpu {
namespace {

constexpr std::size_t smallest_mapping = std::size_t{1} << 16;
constexpr std::size_t small_page = std::size_t{1} << 12;
constexpr std::size_t huge_page = std::size_t{1} << 21;

std::size_t bytes_for(std::size_t plane) {
  return plane * History::planes * sizeof(Record);
}

}  // namespace

Record load_whole(const Record* record) {
  const __m128i both = *reinterpret_cast<const volatile __m128i*>(record);
  return std::bit_cast<Record>(both);
}

bool Histories::reserve(std::uint64_t start, std::uint64_t size) {
  if (records_ != nullptr) return true;
  first_word_ = start / word_size;
  // An odd length keeps a word's planes in different cache sets.
  plane_ = (size / word_size + 2) | 0x15;
  const std::size_t bytes = bytes_for(plane_);
  if (bytes < smallest_mapping) {
    records_ = static_cast<Record*>(std::calloc(1, bytes));
  } else if (void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
             memory != MAP_FAILED) {
    madvise(memory, bytes, MADV_DONTDUMP);
    records_ = static_cast<Record*>(memory);
  }
  return records_ != nullptr;
}

// Few words have second records, so their planes keep to small pages.
void Histories::expect_threads(std::uint64_t count) {
  const std::size_t bytes = plane_ * sizeof(Record);
  if (has_huge_pages_ || bytes < 2 * huge_page || count < bytes / small_page) return;
  has_huge_pages_ = true;
  madvise(records_, 2 * bytes, MADV_HUGEPAGE);
}

void Histories::clear() {
  if (records_ == nullptr) return;
  if (bytes_for(plane_) < smallest_mapping) {
    std::free(records_);
  } else {
    munmap(records_, bytes_for(plane_));
  }
  records_ = nullptr;
  has_huge_pages_ = false;
}

}  // namespace sonde_cpu
