// Preloaded into cuda-gdb, this takes one SIGCHLD from under its wait, once it has found the
// driver. Its own notification thread does that now and then, as it starts.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// NOLINTBEGIN
int sigsuspend(const sigset_t* mask) {
  static int is_lost;
  const char* folder = getenv("TMPDIR") != NULL ? getenv("TMPDIR") : "/tmp";
  char session[512];
  snprintf(session, sizeof session, "%s/cuda-dbg/%d/session1", folder, getpid());
  if (!is_lost && access(session, F_OK) == 0) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    is_lost = sigwaitinfo(&child, NULL) == SIGCHLD;
  }
  return ((int (*)(const sigset_t*))dlsym(RTLD_NEXT, "sigsuspend"))(mask);
}
// NOLINTEND
