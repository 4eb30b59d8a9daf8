#include "guard/guard.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <new>

#include "base/child.h"
#include "base/error.h"
#include "base/files.h"
#include "guard/repair.h"

namespace sonde::guard {

Guard::Change::Change(Guard& guard, const RegisterChange& change)
    : guard_(guard), was_armed_(guard.is_armed_), exceptions_(std::uncaught_exceptions()) {
  guard.arm(true);
  guard.journal_->change = change;
  guard.journal_->has_change = true;
}

Guard::Change::~Change() {
  // If gdb has died, the guard may not have read the change yet.
  if (std::uncaught_exceptions() > exceptions_ && wait_readable(guard_.tripwire_.reader.get(), 0))
    guard_.await_repair();
  guard_.journal_->has_change = false;
  guard_.arm(was_armed_);
}

Guard::Guard() : journal_file_(memfd_create("sonde-journal", MFD_CLOEXEC)) {
  void* memory = ftruncate(journal_file_.get(), sizeof(Journal)) == 0
                     ? mmap(nullptr, sizeof(Journal), PROT_READ | PROT_WRITE, MAP_SHARED,
                            journal_file_.get(), 0)
                     : MAP_FAILED;
  if (memory == MAP_FAILED) throw system_error("cannot map memory");
  journal_.reset(new (memory) Journal, [](Journal* mapped) { munmap(mapped, sizeof(Journal)); });
}

void Guard::protect(ProcessId process, ProcessId gdb, int link) {
  journal_->process = process;
  journal_->gdb = gdb;
  is_protecting_ = true;
  tripwire_.writer.close();
  if (link < 0) return;
  fcntl(tripwire_.reader.get(), F_SETOWN, process);
  fcntl(tripwire_.reader.get(), F_SETSIG, SIGSTOP);
  Pipe lifeline = make_pipe();
  const Descriptor nowhere(open("/dev/null", O_RDWR | O_CLOEXEC));
  ChildOptions options{.program = support_folder() + "/ptrace-guard",
                       .arguments = {"ptrace-guard"},
                       .folder = "/",
                       .streams = {nowhere.get(), nowhere.get(), nowhere.get()},
                       .own_session = true,
                       .blocks_signals = true,
                       .kept_descriptors = {journal_file_.get(), tripwire_.reader.get(),
                                            lifeline.reader.get(), link}};
  for (const int kept : options.kept_descriptors) options.arguments.push_back(std::to_string(kept));
  guard_ = start_child(options);
  lifeline_ = std::move(lifeline.writer);
  journal_file_.close();
}

void Guard::arm(bool armed) {
  armed = armed && guard_ != 0;
  if (std::exchange(is_armed_, armed) != armed)
    fcntl(tripwire_.reader.get(), F_SETFL, armed ? O_ASYNC : 0);
}

void Guard::await_repair() {
  if (!std::exchange(is_protecting_, false)) return;
  const ProcessId guard = std::exchange(guard_, 0);
  if (guard == 0 || wait_for_child(guard).code != 0) repair(*journal_);
}

void Guard::dismiss() {
  arm(false);
  is_protecting_ = false;
  if (guard_ == 0) return;
  kill(guard_, SIGKILL);
  try {
    wait_for_child(std::exchange(guard_, 0));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): somebody else has reaped it
  }
}

}  // namespace sonde::guard
