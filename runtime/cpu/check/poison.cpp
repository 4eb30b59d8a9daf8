#include "check/poison.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

namespace sonde_cpu::poison {
namespace {

constexpr std::size_t smallest_chunk = std::size_t{1} << 20;

void fill_words(void* start, std::size_t size) {
  std::fill_n(static_cast<std::uint32_t*>(start), (size + sizeof word - 1) / sizeof word, word);
}

// Maps one chunk of poison over and over, copy on write. Returns how much of `size` it covered.
std::size_t map_chunks(char* start, std::size_t size) {
  // The chunk grows as the square root of the size, and so does the number of mappings.
  const std::size_t chunk =
      std::max(smallest_chunk, std::size_t{1} << (std::bit_width(size) + 15) / 2);
  const int file = size >= 4 * chunk ? memfd_create("sonde-unwritten", MFD_CLOEXEC) : -1;
  if (file < 0) return 0;
  std::size_t done = 0;
  void* model = ftruncate(file, static_cast<off_t>(chunk)) == 0
                    ? mmap(nullptr, chunk, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                    : MAP_FAILED;
  if (model != MAP_FAILED) {
    fill_words(model, chunk);
    munmap(model, chunk);
    while (size - done >= chunk &&
           mmap(start + done, chunk, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file, 0) != MAP_FAILED)
      done += chunk;
  }
  close(file);
  return done;
}

}  // namespace

void fill_pages(void* start, std::size_t size) {
  const std::size_t mapped = map_chunks(static_cast<char*>(start), size);
  fill_words(static_cast<char*>(start) + mapped, size - mapped);
}

}  // namespace sonde_cpu::poison
