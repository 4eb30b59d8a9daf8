#include "replay/writers.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "check/arena.h"
#include "check/origin.h"
#include "check/python.h"
#include "engine/locked.h"
#include "engine/options.h"
#include "replay/recording.h"

namespace sonde_cpu::replay::writers {
namespace {

using abi::Writer;

constexpr std::uint64_t page_size = std::uint64_t{1} << abi::tracked_page_shift;
constexpr std::uint64_t word_shift = 2;

std::uint64_t address_of(const void* pointer) {
  return reinterpret_cast<std::uint64_t>(pointer);
}

struct Page {
  std::size_t index;  // in `Tracked::shown`
  std::vector<Writer> writers{Writer{}};
  std::array<char, page_size> bytes{};
};

class Tracked {
 public:
  // Sources are kept once each, so a long run's table grows only with its lines of code.
  const abi::Source* source(abi::Source::Kind kind, abi::Launch launch, std::uint64_t native_site,
                            const python::Line& python) {
    launch.id = launch.stream = 0;
    if (launch.name != 0) launch.name = kept(reinterpret_cast<const char*>(launch.name));
    const abi::Source source = {
        kind, launch, native_site, {kept(python.file), python.number}, kept(python.function)};
    const auto key = std::tuple(kind, launch.name, launch.grid.x, launch.grid.y, launch.grid.z,
                                launch.block.x, launch.block.y, launch.block.z, native_site,
                                source.python.file, source.python.line);
    return &sources_.try_emplace(key, source).first->second;
  }

  void set(std::uint64_t start, std::uint64_t size, const Writer& writer) {
    for (const std::uint64_t end = start + size; start < end;) {
      const std::uint64_t offset = start % page_size;
      const std::uint64_t length = std::min(end - start, page_size - offset);
      Page& page = page_at(start - offset);
      set_in_page(page, offset, length, writer);
      if (writer.source != 0)
        std::memcpy(&page.bytes[offset], reinterpret_cast<const void*>(start), length);
      start += length;
    }
  }

  void forget(std::uint64_t start, std::uint64_t end) {
    for (auto page = pages_.lower_bound(start - start % page_size);
         page != pages_.end() && page->first < end; ++page) {
      const std::uint64_t first = std::max(start, page->first);
      set(first, std::min(end, page->first + page_size) - first, {});
    }
  }

 private:
  using Number = std::uint32_t;
  using SourceKey = std::tuple<abi::Source::Kind, std::uint64_t, Number, Number, Number, Number,
                               Number, Number, std::uint64_t, std::uint64_t, std::int64_t>;

  std::uint64_t kept(const std::string& text) {
    return text.empty() ? 0 : address_of(texts_.insert(text).first->c_str());
  }

  Page& page_at(std::uint64_t address) {
    if (last_ != nullptr && shown_[last_->index].address == address) return *last_;
    const auto [place, is_new] = pages_.try_emplace(address, Page{shown_.size()});
    last_ = &place->second;
    if (!is_new) return *last_;
    sonde_cpu_recording.tracked_page_count = 0;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    shown_.push_back({address, abi::tracked_page_shift, address_of(last_->writers.data()),
                      address_of(last_->bytes.data())});
    sonde_cpu_recording.tracked_pages = address_of(shown_.data());
    std::atomic_signal_fence(std::memory_order_seq_cst);
    sonde_cpu_recording.tracked_page_count = shown_.size();
    return *last_;
  }

  // A page has one writer, or one for each word, or one for each byte.
  void set_in_page(Page& page, std::uint64_t offset, std::uint64_t length, const Writer& writer) {
    abi::TrackedPage& listed = shown_[page.index];
    std::uint64_t shift = (offset | length) % (1 << word_shift) == 0 ? word_shift : 0;
    shift = length == page_size ? abi::tracked_page_shift : std::min(shift, listed.shift);
    if (shift != listed.shift) {
      std::vector<Writer> spread(page_size >> shift);
      for (std::size_t i = 0; i < spread.size(); ++i)
        spread[i] = page.writers[i << shift >> listed.shift];
      page.writers = std::move(spread);
      listed.writers = address_of(page.writers.data());
      listed.shift = shift;
    }
    std::fill_n(page.writers.begin() + (offset >> shift), length >> shift, writer);
  }

  std::set<std::string> texts_;
  std::map<SourceKey, abi::Source> sources_;
  std::map<std::uint64_t, Page> pages_;
  std::vector<abi::TrackedPage> shown_;
  Page* last_ = nullptr;
};

const abi::Source* source_here(abi::Source::Kind kind, const abi::Launch& launch) {
  const std::uint64_t native = users_site();
  const python::Line python = is_on() ? python::users_frame() : python::Line();
  sonde_cpu_recording.tracks_writes = is_on() ? 1 : 0;
  return Locked<Tracked>()->source(kind, launch, native, python);
}

}  // namespace

bool is_on() {
  return options().tracks_writes;
}

void begin_launch(const abi::Launch& launch) {
  sonde_cpu_recording.source = address_of(source_here(abi::Source::Kind::kernel, launch));
}

void note(const abi::Write& write) {
  if (!is_on()) return;
  Locked<Tracked>()->set(write.address, write.size,
                         {shown.source,
                          write.site,
                          static_cast<std::uint32_t>(shown.launch.id),
                          {write.block, write.thread}});
}

HostWrite::HostWrite(abi::Source::Kind kind) {
  if (is_on() && sonde_cpu_running == nullptr) source_ = source_here(kind, {});
}

void HostWrite::note(const void* start, std::size_t size) const {
  if (source_ != nullptr) Locked<Tracked>()->set(address_of(start), size, {address_of(source_)});
}

void note_allocation(const void* start, std::size_t size) {
  // Keeping a copy of a larger one would commit memory that the program may never touch.
  constexpr std::size_t largest_copied = 16 << 20;
  if (!is_on()) return;
  const arena::Opened opened;
  if (size <= largest_copied) return HostWrite(abi::Source::Kind::allocation).note(start, size);
  sonde_cpu_recording.tracks_writes = 1;
  Locked<Tracked>()->forget(address_of(start), address_of(start) + size);
}

}  // namespace sonde_cpu::replay::writers
