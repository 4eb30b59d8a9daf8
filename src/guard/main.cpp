// `ptrace-guard JOURNAL TRIPWIRE LIFELINE GDB_LINK`, each a descriptor. guard.h says what it is
// for.
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "base/text.h"
#include "guard/repair.h"

namespace sonde::guard {
namespace {

// gdb may be in a call that never returns.
constexpr int milliseconds_for_gdb = 10'000;

// Sonde writes the commands that must go together at once, so gdb has either all or none of them.
// Returns whether gdb has got through them.
bool let_gdb_finish(int link) {
  write_all(link, "\n2000000000-gdb-show confirm\n");
  std::string said;
  std::array<char, 4096> part{};
  while (!contains(said, "2000000000^")) {
    const ssize_t count =
        wait_readable(link, milliseconds_for_gdb) ? read(link, part.data(), part.size()) : 0;
    if (count <= 0) return false;
    said.append(part.data(), static_cast<std::size_t>(count));
  }
  return true;
}

// Under Yama, the right to attach ends with the process that the program has named. gdb must then
// detach by itself, which it does at the end of its input.
void leave_it_to_gdb(const Journal& journal, Memory& memory, int tripwire, int link) {
  fcntl(tripwire, F_SETFL, 0);
  close(link);
  wait_readable(tripwire, milliseconds_for_gdb);
  lift_traps(find_traps(journal.process, memory), memory);
  if (!journal.is_suspended) end_stray_stop(journal.process);
}

void watch(Journal& journal, int tripwire, int lifeline, int link) {
  std::optional<ProcessMemory> memory;
  try {
    memory.emplace(journal.process);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): gdb can't attach either
  }
  std::array<pollfd, 2> sources = {{{tripwire, POLLIN, 0}, {lifeline, POLLIN, 0}}};
  while (poll(sources.data(), sources.size(), -1) <= 0) continue;
  if (sources[0].revents == 0) {
    let_gdb_finish(link);
    const Descriptor proof(
        open(fmt::format("/proc/{}/mem", journal.process).c_str(), O_RDONLY | O_CLOEXEC));
    if (!proof && memory) return leave_it_to_gdb(journal, *memory, tripwire, link);
    kill(-journal.gdb, SIGKILL);
  }
  repair(journal);
}

}  // namespace
}  // namespace sonde::guard

int main(int argc, char** argv) {
  using namespace sonde;
  if (argc != 5) {
    write_all(STDERR_FILENO, "ptrace-guard is a part of Sonde, which starts it.\n");
    return 2;
  }
  const auto descriptor = [&](int index) {
    return static_cast<int>(parse_integer(argv[index]).value_or(-1));
  };
  void* journal =
      mmap(nullptr, sizeof(guard::Journal), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(1), 0);
  if (journal == MAP_FAILED) return 1;
  guard::watch(*static_cast<guard::Journal*>(journal), descriptor(2), descriptor(3), descriptor(4));
  return 0;
}
