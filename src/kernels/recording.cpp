#include "kernels/recording.h"

#include <algorithm>
#include <cstddef>

namespace sonde {
namespace {

namespace replay = sonde_cpu::abi;

constexpr std::size_t records_per_read = 1 << 14;

template <class T>
std::vector<T> read_records(const Memory& memory, Address address, std::size_t count) {
  std::vector<T> records(count);
  records.resize(memory.read_some(address, records.data(), count * sizeof(T)) / sizeof(T));
  return records;
}

}  // namespace

std::optional<CpuRecording> CpuRecording::find(Memory& memory, Module& runtime) {
  const std::optional<Address> address = runtime.exported(replay::recording_symbol);
  const std::optional<Address> pokes = runtime.exported(replay::pokes_symbol);
  if (!address || !pokes || memory.try_read<std::uint32_t>(*address) != replay::recording_version)
    return std::nullopt;
  return CpuRecording(memory, *address, *pokes);
}

CpuRecording::Suspension::Suspension(CpuRecording* recording) {
  if (recording == nullptr) return;
  Memory& memory = *recording->memory_;
  const std::optional<State> state = memory.try_read<State>(recording->address_);
  if (!state || state->capacity == 0 || state->is_suspended != 0) return;
  recording_ = recording;
  counter_ = state->tick_counter;
  if (counter_ != 0) ticks_ = memory.read<std::uint64_t>(counter_);
  memory.write<std::uint32_t>(recording->address_ + offsetof(State, is_suspended), 1);
}

CpuRecording::Suspension::~Suspension() {
  if (recording_ == nullptr) return;
  constexpr std::uint32_t off = 0;
  Memory& memory = *recording_->memory_;
  if (counter_ != 0) memory.write_some(counter_, &ticks_, sizeof ticks_);
  memory.write_some(recording_->address_ + offsetof(State, is_suspended), &off, sizeof off);
}

CpuRecording::State CpuRecording::state() const {
  return memory_->try_read<State>(address_).value_or(State{});
}

bool CpuRecording::is_open() const {
  const replay::RecordingState now = state().state;
  return now == replay::RecordingState::running || now == replay::RecordingState::reentered;
}

bool CpuRecording::has_way_back() const {
  const State now = state();
  return now.checkpoint != replay::no_checkpoint && now.checkpoint >= now.first_write &&
         now.is_lost == 0;
}

void CpuRecording::set_request(const replay::TravelRequest& request) {
  memory_->write(address_ + offsetof(State, request), request);
}

std::vector<replay::Finding> CpuRecording::findings() const {
  const State now = state();
  return read_records<replay::Finding>(*memory_, now.findings, now.finding_count);
}

void CpuRecording::note_change(Address pc, Address address, std::string_view before,
                               std::string_view after) {
  State now = state();
  replay::Poke poke{now.now, now.write_count};
  if (now.now_is_valid == 0 && now.tick_counter != 0) {
    poke.position = {now.slice, memory_->read<std::uint64_t>(now.tick_counter), pc};
  } else if (now.now_is_valid == 0) {
    poke.position = {now.slice, replay::after_slice, now.decision_count << replay::decision_shift};
  }
  // Between slices, a replay stops once for all the threads of that moment.
  if (poke.position.ticks == replay::after_slice)
    poke.position.pc = poke.position.pc >> replay::decision_shift << replay::decision_shift;
  for (std::size_t at = 0; at < after.size(); at += poke.size) {
    if (now.pokes_made == replay::max_pokes) {
      now.is_lost = 1;
      break;
    }
    poke.address = address + at;
    poke.size = std::min(after.size() - at, poke.new_bytes.size());
    before.copy(poke.old_bytes.data(), poke.size, at);
    after.copy(poke.new_bytes.data(), poke.size, at);
    memory_->write(pokes_ + now.pokes_made++ * sizeof poke, poke);
  }
  now.poke_count = now.pokes_made;
  now.is_changed = 1;
  now.end = now.now;
  memory_->write(address_, now);
}

std::optional<replay::Write> CpuRecording::last_write(AddressRange bytes,
                                                      std::uint64_t first) const {
  const State now = state();
  first = std::max(first, now.first_write);
  for (std::uint64_t end = now.write_count; end > first;) {
    const std::uint64_t slots_before = (end - 1) % now.capacity + 1;
    const std::uint64_t count = std::min({end - first, slots_before, records_per_read});
    const auto writes = read_records<replay::Write>(
        *memory_, now.writes + (slots_before - count) * sizeof(replay::Write), count);
    const auto found = std::find_if(writes.rbegin(), writes.rend(), [&](const replay::Write& each) {
      return each.address < bytes.end && bytes.start < each.address + each.size;
    });
    if (found != writes.rend()) return *found;
    end -= count;
  }
  return std::nullopt;
}

bool CpuRecording::was_set_last(AddressRange bytes) const {
  const auto pokes = read_records<replay::Poke>(*memory_, pokes_, state().pokes_made);
  const auto found = std::find_if(pokes.rbegin(), pokes.rend(), [&](const replay::Poke& each) {
    return each.address < bytes.end && bytes.start < each.address + each.size;
  });
  return is_open() && found != pokes.rend() && !last_write(bytes, found->write_count);
}

std::optional<CpuRecording::TrackedWrite> CpuRecording::tracked_write(AddressRange bytes) const {
  const State now = state();
  const Address offset = bytes.start % (Address{1} << replay::tracked_page_shift);
  const auto pages =
      read_records<replay::TrackedPage>(*memory_, now.tracked_pages, now.tracked_page_count);
  const auto page = std::ranges::find(pages, bytes.start - offset, &replay::TrackedPage::address);
  if (page == pages.end()) return std::nullopt;
  const std::size_t size =
      std::min(bytes.end - bytes.start, (Address{1} << replay::tracked_page_shift) - offset);
  const std::size_t first = offset >> page->shift;
  const auto writers =
      read_records<replay::Writer>(*memory_, page->writers + first * sizeof(replay::Writer),
                                   ((offset + size - 1) >> page->shift) - first + 1);
  // Of an element that was written in parts, a kernel's part says most.
  const auto latest = std::ranges::max_element(writers, {}, &replay::Writer::launch);
  if (latest == writers.end() || latest->source == 0) return std::nullopt;
  return TrackedWrite{*latest, read_records<char>(*memory_, page->bytes + offset, size) ==
                                   read_records<char>(*memory_, bytes.start, size)};
}

}  // namespace sonde
