#include "supervisor/job_state.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "target/procfs.h"

namespace sonde::supervisor {

sigset_t relayed_signals() {
  sigset_t set;
  sigfillset(&set);
  for (const int crash : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS})
    sigdelset(&set, crash);
  return set;
}

bool is_job_control_stop(int signal) {
  return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

bool is_stopped(ProcessId process) {
  return process != 0 && procfs::status_field(process, "State:").starts_with('T');
}

bool takes_default_action(ProcessId process, int signal) {
  return !procfs::catches(process, signal) && !procfs::has_signal(process, "SigIgn:", signal);
}

void send_to(ProcessId process, int signal) {
  if (process != 0) kill(process, signal);
}

// A scheduler stops and continues a job's processes one by one, so a single look proves nothing.
void StopFollower::look(const JobState& job) {
  const auto send_to_job = [&](int signal) {
    if (job.has_own_terminal) return send_to(-job.group, signal);
    send_to(job.program, signal);
    send_to(job.debugger, signal);
  };
  const bool is_job_stopped =
      ticks_stopped_ > 0 && (is_stopped(job.program) || is_stopped(job.debugger));
  ticks_stopped_ = is_stopped(job.supervisor) ? ticks_stopped_ + 1 : 0;
  if (ticks_stopped_ == 2 && !is_job_stopped) {
    has_stopped_job_ = true;
    send_to_job(SIGSTOP);
  } else if (ticks_stopped_ == 0 && std::exchange(has_stopped_job_, false) && is_job_stopped) {
    // The SIGCONT came just before our SIGSTOP.
    send_to_job(SIGCONT);
  }
}

void become_helper(const char* name, std::initializer_list<int> kept_descriptors) {
  prctl(PR_SET_NAME, name);
  for (const std::string& path : paths_matching("/proc/self/fd/*")) {
    const auto fd = static_cast<int>(parse_integer(base_name(path)).value_or(-1));
    if (std::ranges::count(kept_descriptors, fd) == 0) close(fd);
  }
}

}  // namespace sonde::supervisor
