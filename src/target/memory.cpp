#include "target/memory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/error.h"

namespace sonde {

std::string Memory::read_bytes(Address address, std::size_t size) const {
  std::string bytes(size, '\0');
  if (read_some(address, bytes.data(), size) != size) fail("read", address);
  return bytes;
}

std::string Memory::read_c_string(Address address, std::size_t limit) const {
  std::string text(limit, '\0');
  text.resize(read_some(address, text.data(), limit));
  if (text.empty()) fail("read", address);
  return text.substr(0, text.find('\0'));
}

void Memory::write_bytes(Address address, std::string_view bytes) {
  if (write_some(address, bytes.data(), bytes.size()) != bytes.size()) fail("write", address);
}

void Memory::fail(std::string_view action, Address address) {
  throw Error(ErrorCode::memory_fault, fmt::format("cannot {} memory at {:#x}", action, address));
}

ProcessMemory::ProcessMemory(ProcessId process)
    : file_(open(fmt::format("/proc/{}/mem", process).c_str(), O_RDWR | O_CLOEXEC)) {
  if (!file_) throw system_error(fmt::format("cannot open the memory of process {}", process));
}

std::size_t ProcessMemory::read_some(Address address, void* buffer, std::size_t size) const {
  const ssize_t count = pread(file_.get(), buffer, size, static_cast<off_t>(address));
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

std::size_t ProcessMemory::write_some(Address address, const void* buffer, std::size_t size) {
  const ssize_t count = pwrite(file_.get(), buffer, size, static_cast<off_t>(address));
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

}  // namespace sonde
