// A forked child has only the thread that forked.
#include <pthread.h>

#include "engine/block.h"
#include "engine/debugger.h"
#include "engine/pool.h"
#include "replay/launches.h"

namespace sonde_cpu {
namespace {

void reset_child() {
  Block* survivor = Block::if_any_on_this_thread();
  debugger::reset_after_fork(survivor != nullptr ? &survivor->view() : nullptr);
  pool::reset_after_fork();
  replay::reset_after_fork();
}

__attribute__((constructor)) void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, reset_child);
}

}  // namespace
}  // namespace sonde_cpu
