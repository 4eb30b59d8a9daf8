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
    for (const cpython::PythonThread& each : python->threads()) {
      const auto own = threads.find(inner_id_of(inferior.memory, each.pthread));
      if (own != threads.end() && own->second.thread_pointer == 0)
        own->second.thread_pointer = each.pthread;
    }
  }
  inferior.backend = std::make_unique<SnapshotBackend>(std::move(threads));
}

}  // namespace sonde
