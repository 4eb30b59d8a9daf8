#include "hangs/snapshot.h"

#include "backend/core/snapshot_backend.h"
#include "hangs/waits.h"
#include "target/procfs.h"

namespace sonde {

void take_registers(Inferior& inferior, const RegistersByThread& known) {
  inferior.backend.reset();
  RegistersByThread threads;
  for (const ThreadId thread : procfs::threads(inferior.id)) {
    threads[thread] = known.contains(thread)
                          ? known.at(thread)
                          : registers_of_sleeper(inferior.id, thread).value_or(ThreadRegisters{});
  }
  if (const cpython::Interpreter* python = inferior.python()) {
    std::map<ThreadId, Address> pthreads;
    for (const cpython::PythonThread& each : python->threads())
      pthreads[inner_id_of(inferior.memory, each.pthread)] = each.pthread;
    for (auto& [thread, registers] : threads) {
      if (registers.thread_pointer == 0)
        registers.thread_pointer = pthreads[procfs::inner_id(thread)];
    }
  }
  inferior.backend = std::make_unique<SnapshotBackend>(std::move(threads));
}

}  // namespace sonde
