#include "frontends/dap/wire/message.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "base/text.h"

namespace sonde::dap {
namespace {

// Copying or printing a value recurses.
constexpr int deepest_nesting = 100;

Error expected(const char* name, const char* what) {
  return {ErrorCode::usage, fmt::format("\"{}\" must be {}", name, what)};
}

bool nests_too_deeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char next = text[i];
    if (next == '\\') ++i;
    if (next == '"') in_string = !in_string;
    if (in_string) continue;
    if (next == ']' || next == '}') --depth;
    if ((next == '[' || next == '{') && ++depth > deepest_nesting) return true;
  }
  return false;
}

void read_envelope(Json& json, Message& message) {
  const Arguments envelope(json);
  message.header.seq = envelope.integer("seq");
  message.header.command = envelope.text("command");
  const std::string type = envelope.text("type");
  if (type == "response") {
    message.content = std::move(json);
    message.kind = Message::Kind::response;
    return;
  }
  if (type != "request") throw expected("type", "request or response");
  message.content = envelope.object("arguments").json();
  message.kind = Message::Kind::request;
}

}  // namespace

const Json& Arguments::at(const char* name) const {
  static const Json absent;
  const auto found = object_->find(name);
  return found == object_->end() ? absent : *found;
}

bool Arguments::has(const char* name) const {
  return !at(name).is_null();
}

int Arguments::integer(const char* name, std::optional<int> fallback) const {
  const Json& value = at(name);
  if (value.is_null() && fallback) return *fallback;
  if (!value.is_number_integer() || std::abs(value.get<double>()) > INT_MAX) {
    throw expected(name, "a 32-bit integer");
  }
  return value.get<int>();
}

std::size_t Arguments::size(const char* name) const {
  const int value = integer(name, 0);
  if (value < 0) throw expected(name, "0 or more");
  return static_cast<std::size_t>(value);
}

bool Arguments::flag(const char* name, bool fallback) const {
  if (!has(name)) return fallback;
  if (!at(name).is_boolean()) throw expected(name, "true or false");
  return at(name).get<bool>();
}

std::string Arguments::text(const char* name, const char* fallback) const {
  if (!has(name) && fallback != nullptr) return fallback;
  if (!at(name).is_string()) throw expected(name, "a string");
  return at(name).get<std::string>();
}

Address Arguments::address(const char* name) const {
  const std::string reference = text(name);
  const std::optional<Address> base = reference.starts_with("0x")
                                          ? parse_hex(reference)
                                          : std::optional<Address>(parse_integer(reference));
  if (!base) throw expected(name, "an address, such as 0x7f00");
  if (!has("offset")) return *base;
  if (!at("offset").is_number_integer()) throw expected("offset", "an integer");
  return *base + static_cast<Address>(at("offset").get<std::int64_t>());
}

Arguments Arguments::object(const char* name) const {
  static const Json empty = Json::object();
  if (!has(name)) return Arguments(empty);
  if (!at(name).is_object()) throw expected(name, "an object");
  return Arguments(at(name));
}

std::vector<Arguments> Arguments::objects(const char* name) const {
  const Json& list = at(name);
  if ((has(name) && !list.is_array()) ||
      !std::all_of(list.begin(), list.end(), std::mem_fn(&Json::is_object))) {
    throw expected(name, "a list of objects");
  }
  std::vector<Arguments> items;
  for (const Json& item : list) items.emplace_back(item);
  return items;
}

std::vector<std::string> Arguments::texts(const char* name) const {
  const Json& list = at(name);
  if ((has(name) && !list.is_array()) ||
      !std::all_of(list.begin(), list.end(), std::mem_fn(&Json::is_string))) {
    throw expected(name, "a list of strings");
  }
  std::vector<std::string> items;
  for (const Json& item : list) items.push_back(item.get<std::string>());
  return items;
}

Message parse_message(std::string_view text) {
  Message message;
  try {
    if (nests_too_deeply(text)) throw Error(ErrorCode::usage, "it nests too deeply");
    Json json = Json::parse(text, nullptr, false);
    if (!json.is_object()) throw Error(ErrorCode::usage, "it is not a JSON object");
    read_envelope(json, message);
  } catch (const Error& error) {
    message.fault = "a message is malformed: " + error.cause();
  }
  return message;
}

std::string memory_reference(Address address) {
  return fmt::format("{:#x}", address);
}

}  // namespace sonde::dap
