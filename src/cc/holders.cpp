#include "cc/holders.h"

#include "base/text.h"
#include "cc/instruction.h"

namespace sonde::cc {

Holders::Holders() {
  for (const std::string name : {"%rdi", "%rsi", "%rdx", "%rcx", "%r8", "%r9"})
    words_[{name}].pointer = Location{'*' + name};
  words_[{"%rsp"}].pointer = Location{Location::stack};
}

std::optional<Location> Holders::locate(std::string_view operand) const {
  if (contains(operand, ":") || contains(operand, ",")) return std::nullopt;
  if (operand.starts_with('%')) return Location{whole_register(operand)};
  const std::size_t open = operand.find('(');
  if (open == std::string_view::npos) return std::nullopt;
  const std::optional<std::int64_t> offset = open == 0 ? 0 : parse_integer(operand.substr(0, open));
  const std::optional<Location> start =
      pointer_in(std::string(operand.substr(open + 1, operand.size() - open - 2)));
  return offset && start ? std::optional(*start + *offset) : std::nullopt;
}

std::optional<Location> Holders::pointer_in(const std::string& name) const {
  const auto found = words_.find({name});
  return found != words_.end() ? found->second.pointer : std::nullopt;
}

Held* Holders::find(const Location& location) {
  const auto found = words_.find(location);
  return found != words_.end() ? &found->second : nullptr;
}

void Holders::set(const Location& location, const Held& held) {
  const bool may_be_argument = location.is_pointee() || location.is_stack_argument();
  if (held.pointer || held.is_product() || may_be_argument) {
    words_[location] = held;
  } else {
    words_.erase(location);
  }
}

void Holders::clear_register(const std::string& name) {
  words_.erase(words_.lower_bound({name}), words_.upper_bound({name, INT64_MAX}));
}

void Holders::move_pointer(const std::string& name, std::int64_t bytes) {
  if (const std::optional<Location> old = pointer_in(name)) words_[{name}].pointer = *old + bytes;
}

void Holders::join(const Holders& other) {
  for (auto& [location, held] : words_) {
    const auto found = other.words_.find(location);
    if (found == other.words_.end() || found->second.product != held.product ||
        found->second.pointer != held.pointer) {
      held = {};
    } else {
      held.is_far = held.is_far || found->second.is_far;
      held.may_differ = true;
    }
  }
}

void Holders::forget_products() {
  for (auto& each : words_) each.second.product = -1;
}

void Holders::forget_what_calls_overwrite() {
  std::erase_if(words_, [](const auto& each) {
    const Location& location = each.first;
    return location.base == Location::stack ||
           (location.is_register() &&
            !starts_with_one_of(location.base,
                                {"%rbx", "%rbp", "%rsp", "%r12", "%r13", "%r14", "%r15"}));
  });
}

}  // namespace sonde::cc
