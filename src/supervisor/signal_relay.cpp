#include "supervisor/signal_relay.h"

#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

namespace sonde::supervisor {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A scheduler signals a job's processes one by one, and within this time.
constexpr auto time_to_witness = 100ms;
// On a crowded machine, a report can come this long after the signal.
constexpr auto time_to_report = 5s;

enum Reporter : std::uint8_t { from_supervisor, from_debugger };

class SignalRelay {
 public:
  SignalRelay(JobState& job, std::array<int, 2> links, std::optional<TerminalRelay>& terminal)
      : job_(job), links_(links), terminal_(terminal) {
    if (!terminal) return;
    terminal->on_interrupt = [this] {
      const bool pauses =
          job_.pauses_on_interrupt() && tcgetpgrp(terminal_->descriptors()[0]) == job_.group;
      if (pauses) send_to(job_.debugger, SIGINT);
      return pauses;
    };
  }

  void run() {
    while (is_supervised() || (terminal_ && terminal_->is_open())) {
      std::array<pollfd, 5> sources = {{{own_signals_.get(), POLLIN, 0},
                                        {links_[from_supervisor], POLLIN, 0},
                                        {links_[from_debugger], POLLIN, 0},
                                        {-1, 0, 0},
                                        {-1, 0, 0}}};
      if (terminal_) std::ranges::copy(terminal_->sources(), &sources[3]);
      const auto wait = waiting_.empty() ? tick : tick / 10;
      poll(sources.data(), sources.size(), static_cast<int>(wait.count()));
      witness();
      for (const Reporter reporter : {from_supervisor, from_debugger}) read_reports(reporter);
      if (terminal_) terminal_->serve({sources[3], sources[4]});
      forward_unwitnessed();
      if (Clock::now() < looked_at_ + tick * 9 / 10 || !is_supervised()) continue;
      looked_at_ = Clock::now();
      if (!terminal_) stops_.look(job_);
      follow_program();
    }
  }

 private:
  struct Sighting {
    Clock::time_point time;
    std::array<bool, 2> is_reported{};
  };
  struct Waiting {
    SignalReport signal;
    Reporter reporter;
    Clock::time_point time;
  };

  [[nodiscard]] bool is_supervised() const { return links_[from_supervisor] >= 0; }

  void witness() {
    signalfd_siginfo info{};
    while (read(own_signals_.get(), &info, sizeof info) == sizeof info) {
      const auto number = static_cast<int>(info.ssi_signo);
      if (static_cast<ProcessId>(info.ssi_pid) == getpid() || job_.program == 0) continue;
      Sighting& sighting = sightings_[number] = {Clock::now()};
      unpaired_.erase(number);
      std::erase_if(waiting_, [&](const Waiting& each) {
        if (each.signal.number == number) sighting.is_reported.at(each.reporter) = true;
        return each.signal.number == number;
      });
      // The program's group is another one.
      if (terminal_) deliver({number}, true);
      tell_debugger(number);
    }
  }

  void read_reports(Reporter reporter) {
    SignalReport signal;
    int& link = links_.at(reporter);
    while (link >= 0) {
      const ssize_t count = recv(link, &signal, sizeof signal, MSG_DONTWAIT);
      if (count < 0 && errno == EAGAIN) return;
      if (count == sizeof signal && signal.number != 0) {
        take_report(signal, reporter);
        continue;
      }
      if (reporter == from_supervisor && terminal_) {
        terminal_->drain();
        terminal_->give_back();
      }
      close(std::exchange(link, -1));
    }
  }

  void take_report(const SignalReport& signal, Reporter reporter) {
    const int number = signal.number;
    if (reporter == from_debugger && number == SIGINT && job_.pauses_on_interrupt()) return;
    // There the debugger shares a group with the program, and no witness does.
    if (reporter == from_debugger && terminal_) return tell_debugger(number);
    if (const auto seen = sightings_.find(number); seen != sightings_.end()) {
      const Clock::duration age = Clock::now() - seen->second.time;
      const bool is_first = !std::exchange(seen->second.is_reported.at(reporter), true);
      if (age < (is_first ? Clock::duration(time_to_report) : time_to_witness)) return;
    }
    // `pkill sonde` reaches both, and the second report may come after the first has been passed
    // on.
    const Waiting report{signal, reporter, Clock::now()};
    const auto twin = unpaired_.find(number);
    if (twin != unpaired_.end() && twin->second.reporter != reporter &&
        report.time < twin->second.time + time_to_report) {
      unpaired_.erase(twin);
      return;
    }
    unpaired_.insert_or_assign(number, report);
    waiting_.push_back(report);
  }

  void forward_unwitnessed() {
    while (!waiting_.empty() && job_.program != 0 &&
           Clock::now() >= waiting_.front().time + time_to_witness) {
      const SignalReport signal = waiting_.front().signal;
      waiting_.erase(waiting_.begin());
      deliver(signal, terminal_ && signal.code == SI_KERNEL);
      tell_debugger(signal.number);
    }
  }

  void deliver(const SignalReport& signal, bool to_group) {
    const int number = signal.number;
    if (number == SIGINT && job_.pauses_on_interrupt()) return send_to(job_.debugger, number);
    if (terminal_ && number == SIGWINCH) return terminal_->copy_size();
    if (terminal_ && number == SIGCONT && is_supervised()) terminal_->take();
    if (to_group || (terminal_ && number == SIGCONT)) return send_to(-job_.group, number);
    if (number == SIGCONT || is_job_control_stop(number)) send_to(job_.debugger, number);
    if (job_.exit_code >= 0) return;  // its id may be another's by now
    if (signal.code == SI_QUEUE) {
      sigqueue(job_.program, number, signal.value);
    } else {
      send_to(job_.program, number);
    }
  }

  void tell_debugger(int number) {
    if (number == SIGTERM || number == SIGHUP || number == SIGQUIT)
      send(links_[from_debugger], "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }

  // The shell learns that the program is suspended only if the supervisor is.
  void follow_program() {
    const bool is_prompt_stopped = terminal_ && is_stopped(job_.debugger);
    const bool is_job_stopped = is_prompt_stopped || is_stopped(job_.program);
    if (!is_job_stopped) {
      if (std::exchange(has_stopped_supervisor_, false) && is_stopped(job_.supervisor))
        send_to(job_.supervisor, SIGCONT);
      if (terminal_ && !is_stopped(job_.supervisor)) terminal_->take();
    }
    const bool is_alone = is_job_stopped && waiting_.empty() && !is_stopped(job_.supervisor);
    ticks_stopped_ = is_alone ? ticks_stopped_ + 1 : 0;
    if (ticks_stopped_ == 2) {
      if (terminal_) terminal_->give_back();
      has_stopped_supervisor_ = true;
      // Ctrl-Z is for the whole of the real terminal's group.
      kill(is_prompt_stopped ? 0 : job_.supervisor, is_prompt_stopped ? SIGTSTP : SIGSTOP);
    } else if (ticks_stopped_ == 5 && is_prompt_stopped) {
      send_to(-job_.group, SIGCONT);  // with no shell to continue it, a group ignores Ctrl-Z
    }
  }

  static Descriptor open_own_signals() {
    const sigset_t relayed = relayed_signals();
    return Descriptor(signalfd(-1, &relayed, SFD_NONBLOCK));
  }

  JobState& job_;
  std::array<int, 2> links_;
  std::optional<TerminalRelay>& terminal_;
  Descriptor own_signals_ = open_own_signals();
  std::map<int, Sighting> sightings_;
  std::vector<Waiting> waiting_;
  std::map<int, Waiting> unpaired_;
  StopFollower stops_;
  Clock::time_point looked_at_;
  int ticks_stopped_ = 0;
  bool has_stopped_supervisor_ = false;
};

}  // namespace

void run_signal_relay(JobState& job, int supervisor_link, int debugger_link,
                      std::optional<TerminalRelay>& terminal) {
  SignalRelay(job, {supervisor_link, debugger_link}, terminal).run();
  _exit(0);
}

}  // namespace sonde::supervisor
