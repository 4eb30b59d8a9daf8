// One replay from a checkpoint: how far it goes, and what it finds on the way.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "check/shadow.h"
#include "replay/recording.h"

namespace sonde_cpu::replay {

// A pad or an access, as a kernel thread comes to it.
struct Hook {
  enum class Kind : std::uint8_t { pad, access, new_frame, after_call };

  Kind kind;
  std::uint64_t pc;  // just after it
  std::uint64_t frame;
  bool is_due_site = false;  // an armed pad whose condition may hold
  Extent read{}, written{};
};

class Travel {
 public:
  // It ends at `limit`, if not before.
  Travel(Recording& recording, const abi::TravelRequest& request, Position limit, int warp_size);

  [[nodiscard]] bool is_search() const { return request_.errand != abi::Errand::arrive; }
  [[nodiscard]] bool is_ahead() const { return request_.errand == abi::Errand::ahead; }
  [[nodiscard]] Position limit() const { return limit_; }
  [[nodiscard]] bool has_reached_limit(Position position) const;

  // For the hooks' quick paths. False if `observe` is needed.
  bool passes(Position position, bool may_be_listed) {
    if (!(position < due_) || has_watches_ || (may_be_listed && follows_slice_)) return false;
    last_hook_ = position;
    return true;
  }

  void start();
  void before_slice(abi::ThreadIndex thread);
  // Call it whenever a decision or a poke has been taken.
  void look_ahead();
  void observe_watches(Position position, const Hook& hook);
  void forget_watched_values();
  // A thread that `parks` here is found at the moment when its warp was shown, or else went on.
  void observe(Position position, const Hook& hook, bool parks);
  void observe_report(const Decision& report);
  void observe_resumption(abi::ThreadIndex thread);
  void observe_release(std::uint32_t block);
  void finish_block(std::uint32_t block);

  [[nodiscard]] Position last_hook() const { return last_hook_; }
  // Whether findings were dropped, or the search ended early.
  [[nodiscard]] bool is_cut() const { return is_cut_; }
  std::vector<abi::Finding> take_findings();

  bool has_diverged = false;
  bool has_arrived = false;

 private:
  struct Parked {
    Position since;
    std::uint64_t pad, frame;
    bool is_line, is_site;
  };
  // How often each thread of a block has come to one pad, and which of those visits were listed.
  struct Visits {
    std::vector<std::uint32_t> by_thread;
    std::map<std::uint32_t, std::vector<bool>> listed_by_warp;
  };
  using Key = std::pair<std::uint32_t, std::uint32_t>;  // block and thread

  [[nodiscard]] bool is_followed(abi::ThreadIndex thread) const;
  bool starts_line(const Hook& hook);
  bool is_warps_first(abi::ThreadIndex thread, const Hook& hook);
  void list(abi::ThreadIndex thread, const Parked& parked, Position position);
  void list_parked(Key first, Key last, std::uint64_t pad, bool at_one_moment);
  void add(const abi::Finding& finding, Position reached);

  Recording& recording_;
  abi::TravelRequest request_;
  Position limit_;
  const std::uint32_t warp_size_;
  const bool has_watches_;
  Position due_{};
  Position last_hook_{};
  Position last_moment_{};  // that hook, or the start of this slice
  bool follows_slice_ = false;
  bool is_cut_ = false;
  bool stands_at_last_line_ = false;

  std::vector<std::pair<std::uint64_t, std::uint64_t>>
      lines_;  // each live frame's, outermost first
  std::map<Key, Parked> parked_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, Visits> visits_;  // by block and pad
  std::vector<std::string> watched_values_;
  std::vector<abi::Finding> begun_accesses_;
  std::deque<abi::Finding> findings_;
};

}  // namespace sonde_cpu::replay
