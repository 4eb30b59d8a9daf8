#include "expr/value.h"

namespace sonde::expr {

Address Temporaries::add(const std::string& bytes, const std::vector<bool>& is_known) {
  const Address address = first_address + bytes_.size();
  bytes_ += bytes;
  is_known_.insert(is_known_.end(), is_known.begin(), is_known.end());
  is_known_.resize(bytes_.size(), true);
  // A gap, so that nothing is read past its end.
  bytes_ += '\0';
  is_known_.push_back(false);
  return address;
}

void Temporaries::clear() {
  bytes_.clear();
  is_known_.clear();
}

std::size_t Temporaries::read_some(Address address, void* buffer, std::size_t size) const {
  if (!holds(address)) return program_.read_some(address, buffer, size);
  const std::size_t start = address - first_address;
  std::size_t count = 0;
  while (count < size && start + count < bytes_.size() && is_known_[start + count]) ++count;
  return count > 0 ? bytes_.copy(static_cast<char*>(buffer), count, start) : 0;
}

}  // namespace sonde::expr
