#pragma once

#include <array>
#include <cstdint>

#include "check/user_sites.h"
#include "engine/context.h"
#include "replay_abi.h"

namespace sonde_cpu::replay {

// The bytes that a launch's writes have replaced, in a ring. The present moment is
// `abi::Recording::write_count`, and a replay must find the records after it as they are.
class WriteLog {
 public:
  explicit WriteLog(std::uint64_t bytes);
  WriteLog(const WriteLog&) = delete;
  WriteLog& operator=(const WriteLog&) = delete;
  ~WriteLog();

  [[nodiscard]] bool is_usable() const { return ring_ != nullptr; }
  void clear();
  [[nodiscard]] std::uint64_t oldest() const;

  // In quick.cpp. False if the write is left for `add`.
  bool try_add(abi::Write write, const module_abi::Point& point, const CallRegisters& registers,
               bool is_replay);
  // False if a replay's write is not the recorded one.
  bool add(abi::Write write, std::uint64_t size, const module_abi::Point& point,
           const CallRegisters& registers, bool is_replay);

  [[nodiscard]] bool can_undo(std::uint64_t count);
  void undo(std::uint64_t count);
  // Drops the records after the present moment.
  void cut();
  // Gives the records to --track-writes.
  void hand_over();

  // What the launch has left in memory.
  void note_final_bytes();
  [[nodiscard]] bool has_final_bytes();
  void restore_final_bytes();

 private:
  static constexpr int page_shift = 12;
  static constexpr std::size_t page_slots = 1 << 14;

  [[nodiscard]] abi::Write& record(std::uint64_t number) const;
  [[nodiscard]] std::uint64_t tag_of(std::uint64_t address) const {
    return address >> page_shift ^ generation_;
  }
  bool is_readable(std::uint64_t address);
  void make_room();

  abi::Write* ring_ = nullptr;
  std::uint64_t capacity_;
  std::uint64_t slot_ = 0;         // of the present moment's record
  std::uint64_t end_ = 0;          // of the records, while they reach past the present moment
  std::uint64_t limit_ = 0;        // the count at which the quick path must stop
  std::uint64_t handed_over_ = 0;  // to --track-writes
  std::uint64_t final_count_ = 0;  // when the launch ended
  // A bad pointer must fault in the kernel, not here, so each page is probed once.
  std::uint64_t generation_ = 0;
  std::array<std::uint64_t, page_slots> readable_{};
  UserSites user_sites_;
};

}  // namespace sonde_cpu::replay
