#include "inferior/uncaught_exception.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "values/thrown.h"

namespace sonde {
namespace {

// By the Itanium C++ ABI, as distances from an exception's _Unwind_Exception.
constexpr Address type_before = 80;
constexpr Address next_before = 48;
constexpr Address handler_count_before = 40;
constexpr Address object_after = 32;
// Its first word names the runtime. The last byte is 1 for one that std::rethrow_exception made.
constexpr std::uint64_t gnu_class = 0x474e5543432b2b00;
constexpr std::uint64_t llvm_class = 0x434c4e47432b2b00;

bool is_throwing(const StackFrame& frame) {
  return starts_with_one_of(frame.shown.function, {"__cxa_throw", "__cxa_rethrow",
                                                   "__gxx_personality", "std::rethrow_exception"});
}

// The runtime's frames keep the exception, its header or its object in their saved registers.
std::set<Address> caught_exceptions_in(const Memory& memory, const Stack& stack, std::size_t last) {
  std::set<Address> found;
  for (std::size_t index = 0; index <= last && index < stack.machine.size(); ++index) {
    for (const Address value : stack.machine[index].registers.values) {
      for (const Address each : {value, value - object_after, value + 80, value + 96}) {
        const std::uint64_t kind = memory.try_read<std::uint64_t>(each).value_or(0) & ~1ULL;
        if ((kind == gnu_class || kind == llvm_class) &&
            memory.try_read<int>(each - handler_count_before).value_or(0) != 0) {
          found.insert(each);
        }
      }
    }
  }
  // One that was thrown inside a handler points to the header of the one being handled.
  for (const Address each : std::set(found)) {
    const Address next = memory.read<Address>(each - next_before);
    for (const Address header_size : {80, 96}) found.erase(next + header_size);
  }
  return found;
}

// The thrown object. One that was thrown again from an exception_ptr has a second header.
Address object_of(const Memory& memory, Address exception) {
  const auto kind = memory.read<std::uint64_t>(exception);
  if (kind % 2 == 0) return exception + object_after;
  return memory.read<Address>(exception - type_before - (kind == llvm_class + 1 ? 8 : 0));
}

}  // namespace

std::string describe_uncaught_exception(const Memory& memory, const Stack& stack) {
  const auto thrower = std::ranges::find_if(stack.frames, is_throwing);
  if (thrower == stack.frames.end()) return {};
  try {
    std::set<Address> objects;
    for (const Address each : caught_exceptions_in(memory, stack, thrower->machine))
      objects.insert(object_of(memory, each));
    if (objects.size() != 1) return {};
    const Address object = *objects.begin();
    const values::Thrown thrown = values::read_thrown(
        memory, object, memory.read<Address>(object - object_after - type_before));
    return ", for an uncaught " + thrown.types.front() +
           (thrown.message.empty() ? "" : ": " + thrown.message);
  } catch (const Error&) {
    return {};  // the abort is still worth reporting
  }
}

}  // namespace sonde
