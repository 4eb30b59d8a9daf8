#include "target/permission.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/text.h"
#include "target/procfs.h"

namespace sonde {
namespace {

// The real, the effective and the saved id must all be Sonde's.
bool all_ids_are(const std::string& ids, unsigned own) {
  return ids.starts_with(fmt::format("{0}\t{0}\t{0}\t", own));
}

}  // namespace

// In a child, since a filter may kill whoever tries. With no filter, process 0 is just not found.
bool ptrace_is_filtered() {
  if (procfs::status_field(getpid(), "Seccomp:") == "0") return false;
  const pid_t child = fork();
  if (child == 0) _exit(ptrace(PTRACE_SEIZE, 0, nullptr, nullptr) != 0 && errno == ESRCH ? 0 : 1);
  int status = 0;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status != 0;
}

bool shares_namespace(ProcessId process, std::string_view kind) {
  struct stat own {};
  struct stat theirs {};
  return stat(fmt::format("/proc/self/ns/{}", kind).c_str(), &own) != 0 ||
         stat(fmt::format("/proc/{}/ns/{}", process, kind).c_str(), &theirs) != 0 ||
         own.st_ino == theirs.st_ino;
}

int yama_scope() {
  const std::string text = read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0");
  return static_cast<int>(parse_integer(trim(text)).value_or(0));
}

TraceFacts trace_facts(ProcessId process) {
  const std::string users = procfs::status_field(process, "Uid:");
  const auto user = static_cast<uid_t>(parse_integer(split(users, '\t')[0]).value_or(0));
  const passwd* entry = getpwuid(user);
  const std::uint64_t capabilities =
      parse_hex(procfs::status_field(getpid(), "CapEff:")).value_or(0);
  // The kernel gives root the files of a process that is not dumpable.
  struct stat memory {};
  stat(fmt::format("/proc/{}/mem", process).c_str(), &memory);
  const ProcessId tracer = procfs::tracer(process);
  return {.process = process,
          .tracer = tracer,
          .tracer_name = procfs::thread_name(tracer, tracer),
          .ptrace_is_filtered = ptrace_is_filtered(),
          .has_capability = ((capabilities >> unsigned{CAP_SYS_PTRACE}) & 1U) != 0,
          .same_user = all_ids_are(users, getuid()) &&
                       all_ids_are(procfs::status_field(process, "Gid:"), getgid()),
          .user = entry != nullptr ? entry->pw_name : fmt::format("#{}", user),
          .dumpable = memory.st_uid == user,
          .yama_scope = yama_scope()};
}

bool can_trace_children() {
  const TraceFacts own = trace_facts(getpid());
  return !own.ptrace_is_filtered && own.yama_scope < (own.has_capability ? 3 : 2);
}

Error explain_refusal(const TraceFacts& facts, const std::string& reason) {
  const auto refusal = [&](std::string_view cause, std::string remedy) {
    return Error(ErrorCode::attach_denied,
                 fmt::format("cannot attach to process {}: {}", facts.process, cause),
                 std::move(remedy));
  };
  const std::string capability =
      "run Sonde with the one capability CAP_SYS_PTRACE (sudo, or for a container "
      "`--cap-add SYS_PTRACE`)";
  if (facts.tracer != 0) {
    return refusal(
        fmt::format("it is already traced by process {} ({})", facts.tracer, facts.tracer_name),
        "A process can have one tracer. Detach or end that one first.");
  }
  if (facts.ptrace_is_filtered) {
    return refusal("a seccomp filter forbids ptrace",
                   "Start the container with `--cap-add SYS_PTRACE`, or allow ptrace in the "
                   "service's SystemCallFilter. `sonde run --batch` reports crashes without it.");
  }
  if (facts.yama_scope >= 3) {
    return refusal("Yama forbids all tracing (kernel.yama.ptrace_scope is 3)",
                   "Only a reboot lowers it. `sonde run --batch` reports crashes without it.");
  }
  if (facts.has_capability) {
    return refusal(trim(reason),
                   "Sonde has the capability that it needs, so look for a denial by SELinux or "
                   "AppArmor in the kernel's log.");
  }
  if (!facts.same_user) {
    return refusal(fmt::format("it runs as another user or group (user {})", facts.user),
                   fmt::format("Use `sudo -u '{}' sonde`, or {}.", facts.user, capability));
  }
  if (!facts.dumpable) {
    return refusal("it is not dumpable, as after a change of user or prctl(PR_SET_DUMPABLE, 0)",
                   "Have it call prctl(PR_SET_DUMPABLE, 1), or " + capability + ".");
  }
  if (facts.yama_scope == 1) {
    return refusal(
        "Yama lets a program trace only its own children "
        "(kernel.yama.ptrace_scope is 1)",
        "Start it with `sonde run`, which needs no permission; or " + capability +
            "; or `sudo sysctl kernel.yama.ptrace_scope=0`.");
  }
  if (facts.yama_scope == 2) {
    return refusal("Yama lets only administrators trace (kernel.yama.ptrace_scope is 2)",
                   "Set it to 0 with sysctl, or " + capability + ".");
  }
  return refusal(trim(reason), "It may have capabilities that Sonde lacks: " + capability + ".");
}

ProcessId check_reachable(ProcessId id) {
  const auto process =
      static_cast<ProcessId>(parse_integer(procfs::status_field(id, "Tgid:")).value_or(0));
  if (process == 0) {
    throw Error(ErrorCode::usage, fmt::format("there is no process {}", id),
                "It may have ended. `sonde attach` alone lists the Python processes.");
  }
  if (process == getpid()) {
    throw Error(ErrorCode::usage, fmt::format("process {} is Sonde itself", id),
                "`sonde attach` alone lists the Python processes.");
  }
  if (procfs::has_ended(process)) {
    throw Error(
        ErrorCode::usage,
        fmt::format("process {} has ended: it is a zombie, with no stack left", process),
        fmt::format("Its parent, process {}, has yet to wait for it.", procfs::parent(process)));
  }
  if (procfs::status_field(process, "Kthread:") == "1") {
    throw Error(ErrorCode::usage, fmt::format("process {} is a part of the kernel", process),
                "`sonde attach` alone lists the Python processes.");
  }
  const Descriptor memory(open(fmt::format("/proc/{}/mem", process).c_str(), O_RDONLY | O_CLOEXEC));
  if (!memory) {
    const std::string reason = std::strerror(errno);
    throw explain_refusal(trace_facts(process), reason);
  }
  return process;
}

}  // namespace sonde
