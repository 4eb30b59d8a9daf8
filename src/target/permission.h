// Why the system won't let Sonde into a process, and the least that would change its mind.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/ids.h"

namespace sonde {

// All that the kernel's decision depends on.
struct TraceFacts {
  ProcessId process = 0;
  ProcessId tracer = 0;
  std::string tracer_name;
  bool ptrace_is_filtered = false;  // the call fails whatever it is aimed at
  bool has_capability = false;      // CAP_SYS_PTRACE
  bool same_user = true;
  std::string user;
  bool dumpable = true;
  int yama_scope = 0;
};

TraceFacts trace_facts(ProcessId process);
// ErrorCode::attach_denied. `reason` is what the system said.
Error explain_refusal(const TraceFacts& facts, const std::string& reason);

// The live process that has this id, or a thread with it. Throws if there is none, or if it is
// plain already that it can't be looked into.
ProcessId check_reachable(ProcessId id);

// With Sonde. `kind` is "mnt", "pid" or "net".
bool shares_namespace(ProcessId process, std::string_view kind);
bool ptrace_is_filtered();
// Whether gdb may attach even to a program that Sonde has started.
bool can_trace_children();
// 0 where the kernel has no Yama.
int yama_scope();

}  // namespace sonde
