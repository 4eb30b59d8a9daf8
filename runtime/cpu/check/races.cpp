// Decides whether two accesses race, by CUDA's memory model.
#include <algorithm>
#include <cstring>

#include "check/checker.h"
#include "check/modules.h"
#include "engine/grid.h"
#include "engine/options.h"
#include "engine/text.h"

namespace sonde_cpu {

void Checker::check_races(const Point& point, const Access& access, const Located& located) {
  const Window& window = located.window;
  const std::uint64_t end = access.address + access.size;
  History history = window.history;
  history.first_write += access.address / word_size - window.start / word_size;
  std::optional<Report> unless_equal;
  for (std::uint64_t at = access.address; at < end; at = next_word(at), ++history.first_write) {
    for (Record* first : {history.writes(), history.reads()}) {
      const bool wrote = first == history.writes();
      if (!wrote && !access.writes) break;
      for (const Record* record : {first, history.second(first)}) {
        if (record != first && !first->has(Record::has_second)) break;
        const Record earlier = load_whole(record);
        if ((earlier.bytes() & bytes_of_word(at, end)) == 0 || is_earlier(earlier, window.space))
          continue;
        std::optional<Report> race = judge(earlier, wrote, access, at, located);
        if (!race) continue;
        if (!wrote || access.reads || access.size > write_.before.size()) return report(*race);
        if (!unless_equal) unless_equal = std::move(race);
      }
    }
  }
  if (!unless_equal) return;
  write_ = {.point = &point,
            .access = access,
            .space = window.space,
            .keeps_bytes = true,
            .race = std::move(unless_equal)};
  std::memcpy(write_.before.data(), reinterpret_cast<const void*>(access.address), access.size);
  sonde_cpu_watches_write = 1;
}

std::optional<Report> Checker::judge_other_work(const Record& earlier, bool wrote,
                                                const Access& access, const Located& located) {
  const order::WorkPtr work = order::overlapping(earlier.serial(), launch_->work.get());
  if (!work) {
    const auto [first, end] = order::serials_like(earlier.serial());
    earlier_work_[earlier_count_++ % earlier_work_.size()] = {first, std::min(end, first_serial_)};
    return std::nullopt;
  }
  if (earlier.is_strong() && record_of(access, 0).is_strong()) return std::nullopt;
  return stream_hazard(access, located.memory, order::describe(*launch_->work),
                       {work, wrote, access.address, earlier.site()});
}

std::optional<Report> Checker::judge(const Record& earlier, bool wrote, const Access& access,
                                     std::uint64_t at, const Located& located) {
  if (earlier.serial() - first_serial_ >= block_count_)
    return judge_other_work(earlier, wrote, access, located);
  if (!options().wants(Check::race)) return std::nullopt;
  const Record now = record_of(access, 0);
  const std::uint64_t either = earlier.who | now.who;
  const bool is_same_block = earlier.serial() == serial_;
  // With volatile, the lanes of a warp move together.
  if (is_same_block && (earlier.thread() ^ now.thread()) >> warp_shift_ == 0 &&
      (either & Record::is_volatile) != 0)
    return std::nullopt;
  // A loop around a compare-and-swap starts with a plain read, and copes with any value.
  if ((earlier.who & now.who & Record::is_cas) != 0 &&
      (is_same_block || (either & Record::has_block_scope) == 0))
    return std::nullopt;

  ThreadState& thread = self();
  acquire(thread);
  Knowledge known = known_;
  known.join(thread.known);
  const Handoffs::Order order = launch_->handoffs.order(earlier, serial_, known);
  const auto race = [&](const char* reason) {
    return describe_race(earlier, wrote, access, located.memory, reason);
  };
  if (order == Handoffs::Order::ordered) {
    const char* flaw = (either & Record::is_atomic) == 0 && at / word_size != thread.lock.word
                           ? flaw_in_lock(earlier)
                           : nullptr;
    return flaw != nullptr ? std::optional(race(flaw)) : std::nullopt;
  }
  const bool are_strong = earlier.is_strong() && now.is_strong();
  if (are_strong && !is_same_block && (either & Record::has_block_scope) != 0)
    return race("but an atomic of block scope is atomic only within its block");
  if (now.has(Record::is_atomic) && earlier.is_strong()) return std::nullopt;

  const std::uint64_t word = at / word_size;
  const bool loses_update =
      are_strong && wrote && access.writes && (access.reads || thread.updated_word == word);
  if (loses_update && !known.has(word)) return race("and volatile does not make an update atomic");
  // Having read a flag, a thread comes after the atomics whose effect it saw.
  if (earlier.is_strong() && has_observed(word)) return std::nullopt;
  if (order == Handoffs::Order::too_narrow)
    return race("but the fence between them covers only one block");
  if ((!are_strong || access.writes) &&
      launch_->handoffs.order(earlier, serial_, thread.unfenced) != Handoffs::Order::none)
    return race("with no fence after the atomicCAS that took the lock");
  if (are_strong) {
    // Volatile words serve as flags, but a flag is read before it is written again.
    const Window& window = located.window;
    const Record& read = window.history.reads()[word - window.start / word_size];
    if (!wrote || !access.writes || earlier.has(Record::is_cas) || !is_gone(read, window.space))
      return std::nullopt;
  }
  return race(is_same_block ? "with no barrier between" : "with nothing to order the two blocks");
}

// Either thread might have had the lock first, so each needs its fence whichever did.
const char* Checker::flaw_in_lock(const Record& earlier) {
  const TakenLock& own = self().lock;
  const std::optional<TakenLock> other = launch_->handoffs.lock_around(earlier, own);
  if (!other) return nullptr;
  if (earlier.time() < other->fenced) return "with no fence after the atomicCAS that took the lock";
  const bool is_narrow =
      earlier.time() < other->widely_fenced || (own.fenced <= now_ && now_ < own.widely_fenced);
  return is_narrow && earlier.serial() != serial_
             ? "but the fence after the atomicCAS that took the lock covers only one block"
             : nullptr;
}

bool Checker::has_observed(std::uint64_t word) {
  const ThreadState& thread = self();
  return thread.flag == word || thread.known.has(word) || thread.unfenced.has(word) ||
         known_.has(word) || std::ranges::find(observed_flags_, word) != observed_flags_.end();
}

Report Checker::describe_race(const Record& earlier, bool wrote, const Access& access,
                              const Memory& memory, const char* reason) {
  Report race = {
      .check = Check::race, .place = place_, .other = modules::place_of_site(earlier.site())};
  if (const Serial block = earlier.serial() - first_serial_; block < block_count_) {
    race.other_access = {
        access.address,
        static_cast<std::uint32_t>(access.size),
        wrote ? abi::Watch::Kind::write : abi::Watch::Kind::read,
        {static_cast<std::uint32_t>(block), static_cast<std::uint32_t>(earlier.thread())}};
  }
  const auto name = [&](Serial block, int thread) {
    std::string text = "thread " + describe(coordinates(thread, worker_.launch.block));
    if (earlier.serial() == serial_) return text;
    return "block " + describe(coordinates(block - first_serial_, worker_.launch.grid)) + " " +
           text;
  };
  race.description = format(
      "race on %s memory: %s by %s at %s, and a %s by %s at %s, %s",
      memory.kind == Memory::Kind::shared ? "shared" : "global", describe(access, memory).c_str(),
      name(serial_, worker_.current).c_str(), describe(place_).c_str(), wrote ? "write" : "read",
      name(earlier.serial(), earlier.thread()).c_str(), describe(race.other).c_str(), reason);
  return race;
}

void Checker::synchronise(const Access& access) {
  ThreadState& thread = self();
  const std::uint64_t word = access.address / word_size;
  acquire(thread);
  if (access.writes && has_fenced_ && thread.released_flag != word) release(worker_.current, word);
  if (!access.reads) return;
  thread.flag = 0;
  passes_strong(access);
}

}  // namespace sonde_cpu
