#include "device/gpu/device_memory.h"

#include <algorithm>

#include "base/error.h"

namespace sonde {

std::size_t DeviceMemory::read_some(Address address, void* buffer, std::size_t size) const {
  // gdb holds a value whole, and refuses a large one.
  constexpr std::size_t largest_piece = std::size_t{1} << 20U;
  std::size_t done = 0;
  try {
    while (done < size) {
      const std::size_t wanted = std::min(size - done, largest_piece);
      const std::size_t got =
          reader_(address + done, wanted).copy(static_cast<char*>(buffer) + done, wanted);
      done += got;
      if (got < wanted) break;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::evaluation) throw;
  }
  return done;
}

}  // namespace sonde
