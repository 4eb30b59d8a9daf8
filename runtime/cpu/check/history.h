// What is remembered of the accesses to each word of memory: two writes and two reads.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sonde_cpu {

// Each block, copy and fill of the process has a number of its own, counted from 1.
using Serial = std::uint64_t;

inline constexpr std::uint64_t word_size = 4;

// One access to a word.
struct alignas(16) Record {
  static constexpr std::uint64_t is_atomic = 1 << 1;
  static constexpr std::uint64_t is_volatile = 1 << 0;
  static constexpr std::uint64_t has_block_scope = 1 << 2;
  static constexpr std::uint64_t is_cas = 1 << 3;
  static constexpr std::uint64_t has_second = 1 << 4;  // the word's second record is in use
  static constexpr int bytes_shift = 6;
  static constexpr int written_shift = 10;  // in the first write: all bytes written so far
  static constexpr int thread_shift = 14;
  static constexpr int serial_shift = 24;

  std::uint64_t who;
  std::uint64_t when;  // the block's time, and the low half of the access's code address

  [[nodiscard]] bool has(std::uint64_t any_of) const { return (who & any_of) != 0; }
  [[nodiscard]] bool is_strong() const { return has(is_atomic | is_volatile); }
  [[nodiscard]] unsigned int bytes() const { return who >> bytes_shift & 0xf; }
  [[nodiscard]] unsigned int written() const { return who >> written_shift & 0xf; }
  [[nodiscard]] int thread() const { return static_cast<int>(who >> thread_shift & 0x3ff); }
  [[nodiscard]] Serial serial() const { return who >> serial_shift; }
  [[nodiscard]] std::uint32_t time() const { return when >> 32; }
  [[nodiscard]] std::uint32_t site() const { return static_cast<std::uint32_t>(when); }
};

// A word's records. Each kind lies in a plane of its own, so that memory which is only read, or
// only by one thread, commits the pages of one plane.
struct History {
  static constexpr std::size_t planes = 4;

  Record* first_write;
  std::size_t plane;  // the number of words

  [[nodiscard]] Record* writes() const { return first_write; }
  [[nodiscard]] Record* reads() const { return first_write + plane; }
  [[nodiscard]] Record* second(Record* first) const { return first + 2 * plane; }
};

// Zeroed records for the words of `size` bytes, which take memory only once they are touched.
class Histories {
 public:
  Histories() = default;
  Histories(const Histories&) = delete;
  Histories& operator=(const Histories&) = delete;
  ~Histories() { clear(); }

  // Returns false if there is no memory.
  bool reserve(std::uint64_t start, std::uint64_t size);
  // Asks for huge pages if that many threads could touch every small one, with an access each.
  void expect_threads(std::uint64_t count);
  void clear();

  [[nodiscard]] bool is_empty() const { return records_ == nullptr; }
  [[nodiscard]] History at(std::uint64_t address) const {
    return {records_ + (address / word_size - first_word_), plane_};
  }

 private:
  Record* records_ = nullptr;
  std::uint64_t first_word_ = 0;
  std::size_t plane_ = 0;
  bool has_huge_pages_ = false;
};

// In one load, since a block on another core may be writing it.
Record load_whole(const Record* record);

// The mask of the bytes of the word around `at` that lie from `at` up to `end`.
inline unsigned int bytes_of_word(std::uint64_t at, std::uint64_t end) {
  const std::uint64_t count = end - at < word_size ? end - at : word_size;
  return ((1U << count) - 1) << at % word_size & 0xf;
}

inline std::uint64_t next_word(std::uint64_t at) {
  return (at | (word_size - 1)) + 1;
}

}  // namespace sonde_cpu
