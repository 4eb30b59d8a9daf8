#include "engine/pool.h"

#include <pthread.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

namespace sonde_cpu::pool {
namespace {

struct Job {
  const void* owner;
  std::function<void()> run;
};

struct Pool {
  std::mutex mutex;
  std::condition_variable posted;
  std::deque<Job> jobs;
  std::size_t idle = 0;
};

// Never destroyed: its threads outlive main().
Pool*& the_pool() {
  static Pool* pool = new Pool;
  return pool;
}

// Each has one thread. Only the recorded launch uses them, under its grid's lock.
std::map<std::size_t, Pool*>& own_pools() {
  static auto* pools = new std::map<std::size_t, Pool*>;
  return *pools;
}

void* serve(void* argument) {
  Pool& pool = *static_cast<Pool*>(argument);
  pthread_setname_np(pthread_self(), "sonde-cpu");
  std::unique_lock lock(pool.mutex);
  for (;;) {
    pool.posted.wait(lock, [&] { return !pool.jobs.empty(); });
    const Job job = std::move(pool.jobs.front());
    pool.jobs.pop_front();
    --pool.idle;
    lock.unlock();
    job.run();
    lock.lock();
    ++pool.idle;
  }
}

// The program's own threads keep getting its signals.
bool start_thread(Pool& pool) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, serve, &pool) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (started) pthread_detach(thread);
  return started;
}

}  // namespace

bool run(const void* owner, std::function<void()> job) {
  Pool& pool = *the_pool();
  const std::lock_guard lock(pool.mutex);
  if (pool.idle <= pool.jobs.size()) {
    if (!start_thread(pool)) return false;
    ++pool.idle;
  }
  pool.jobs.push_back({owner, std::move(job)});
  pool.posted.notify_one();
  return true;
}

int withdraw(const void* owner) {
  Pool& pool = *the_pool();
  const std::lock_guard lock(pool.mutex);
  return static_cast<int>(
      std::erase_if(pool.jobs, [&](const Job& job) { return job.owner == owner; }));
}

bool run_on(std::size_t helper, std::function<void()> job) {
  Pool*& pool = own_pools()[helper];
  if (pool == nullptr) {
    auto made = std::make_unique<Pool>();
    if (!start_thread(*made)) return false;
    pool = made.release();
  }
  const std::lock_guard lock(pool->mutex);
  pool->jobs.push_back({nullptr, std::move(job)});
  pool->posted.notify_one();
  return true;
}

void reset_after_fork() {
  own_pools().clear();
  the_pool() = new Pool;
}

}  // namespace sonde_cpu::pool
