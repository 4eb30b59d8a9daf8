// Reads a live interpreter through memory that the input has damaged. FUZZ_PYTHON holds its process
// id and the addresses of _PyRuntime and Py_Version.
#include <array>
#include <cstring>
#include <map>
#include <set>
#include <sstream>
#include <vector>

#include "cpython/interpreter.h"
#include "tests/fuzz/fuzzer.h"

namespace {

using sonde::Address;

struct Damage {
  std::uint16_t place;  // among the words that an undamaged reading takes
  std::uint8_t kind;
  std::uint8_t shift;
  std::int32_t operand;
};

class DamagedMemory final : public sonde::Memory {
 public:
  explicit DamagedMemory(sonde::ProcessId process) : truth_(process) {}

  void damage(std::string_view input) {
    is_learning_ = false;
    lies_.clear();
    for (Damage each{}; input.size() >= sizeof each; input.remove_prefix(sizeof each)) {
      std::memcpy(&each, input.data(), sizeof each);
      const auto operand = static_cast<std::uint64_t>(each.operand);
      const Address place = places_[(each.place + (each.kind / 8U << 16U)) % places_.size()];
      const Address other = places_[operand % places_.size()];
      const auto word = truth_.read<std::uint64_t>(place);
      const std::array<std::uint64_t, 8> choices = {
          0,     ~std::uint64_t{0}, operand << (each.shift % 64U), word ^ (1UL << each.shift % 64U),
          other, word + operand,    truth_.read<Address>(other),   place - each.shift / 8 * 8UL};
      lies_[place] = choices.at(each.kind % choices.size());
    }
  }

  std::size_t read_some(Address address, void* buffer, std::size_t size) const override {
    const std::size_t count = truth_.read_some(address, buffer, size);
    const Address end = address + count / 8 * 8;
    if (is_learning_ && address % 8 == 0 && learnt_.insert(address).second) {
      for (Address place = address; place < end; place += 8) places_.push_back(place);
    }
    for (auto lie = lies_.lower_bound(address); lie != lies_.end() && lie->first + 8 <= end; ++lie)
      std::memcpy(static_cast<char*>(buffer) + (lie->first - address), &lie->second, 8);
    return count;
  }
  std::size_t write_some(Address /*address*/, const void* /*buffer*/,
                         std::size_t /*size*/) override {
    std::abort();
  }

 private:
  sonde::ProcessMemory truth_;
  bool is_learning_ = true;
  mutable std::set<Address> learnt_;
  mutable std::vector<Address> places_;
  std::map<Address, std::uint64_t> lies_;
};

// Returns how many variables it found.
std::size_t read_everything(const sonde::cpython::Interpreter& python) {
  std::size_t count = 0;
  for (const auto& thread : python.threads()) {
    for (const auto& frame : python.stack(thread).frames) {
      static_cast<void>(python.look_up(frame, "plain.items[0]['key']"));
      if (frame.depth == 0) continue;
      for (const auto& variable : python.locals(frame)) {
        require(variable.value.text.size() < 100'000, "a value's text is bounded");
        static_cast<void>(python.children(variable.value.object, 0, 2));
        ++count;
      }
    }
  }
  return count;
}

struct Subject {
  Subject() {
    const char* setting = std::getenv("FUZZ_PYTHON");
    require(setting != nullptr, "FUZZ_PYTHON is set");
    sonde::ProcessId process = 0;
    std::map<std::string_view, std::optional<Address>> symbols;
    std::istringstream(setting) >> process >> symbols["_PyRuntime"].emplace() >>
        symbols["Py_Version"].emplace();
    python = sonde::cpython::Interpreter::open(
        memory.emplace(process), [&](std::string_view name) { return symbols[name]; }, "python");
    require(read_everything(*python) > 0, "the undamaged interpreter can be read");
  }

  std::optional<DamagedMemory> memory;
  std::unique_ptr<sonde::cpython::Interpreter> python;
};

}  // namespace

SONDE_FUZZER(input) {
  static Subject subject;
  subject.memory->damage(input);
  read_everything(*subject.python);
}
