#include "base/long_work.h"

#include <atomic>
#include <utility>

#include "base/error.h"

namespace sonde {
namespace {

constexpr std::chrono::seconds quiet_time{1};

thread_local LongWork* current_work = nullptr;
std::atomic<bool> work_cancelled = false;

}  // namespace

LongWork::LongWork(Report report)
    : report_(std::move(report)), outer_(std::exchange(current_work, this)) {
  work_cancelled = false;
}

LongWork::~LongWork() {
  current_work = outer_;
}

void LongWork::cancel() noexcept {
  work_cancelled = true;
}

void LongWork::note(std::string_view what, bool can_cancel) {
  LongWork* work = current_work;
  if (work == nullptr || !work->report_) return;
  if (std::chrono::steady_clock::now() < work->started_ + quiet_time) return;
  std::exchange(work->report_, nullptr)(what, can_cancel);
}

void LongWork::checkpoint(std::string_view what) {
  if (current_work != nullptr && work_cancelled.exchange(false))
    throw Error(ErrorCode::usage, "the command was cancelled");
  note(what, true);
}

}  // namespace sonde
