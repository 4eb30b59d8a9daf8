// What an editor sends, with every field's type checked as it is read.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"

namespace sonde::dap {

using Json = nlohmann::json;

// A view of one object. A null counts as absent. A wrong type, or a missing field that has no
// fallback, throws ErrorCode::usage.
class Arguments {
 public:
  explicit Arguments(const Json& object) : object_(&object) {}

  [[nodiscard]] const Json& json() const { return *object_; }
  [[nodiscard]] bool has(const char* name) const;

  [[nodiscard]] int integer(const char* name, std::optional<int> fallback = {}) const;
  // An integer that is not negative; 0 if absent.
  [[nodiscard]] std::size_t size(const char* name) const;
  [[nodiscard]] bool flag(const char* name, bool fallback = false) const;
  [[nodiscard]] std::string text(const char* name, const char* fallback = nullptr) const;
  // The reference in `name`, moved by "offset".
  [[nodiscard]] Address address(const char* name) const;

  // These are empty if absent.
  [[nodiscard]] Arguments object(const char* name) const;
  [[nodiscard]] std::vector<Arguments> objects(const char* name) const;
  [[nodiscard]] std::vector<std::string> texts(const char* name) const;

 private:
  [[nodiscard]] const Json& at(const char* name) const;

  const Json* object_;
};

// What a response must repeat of its request.
struct RequestHeader {
  int seq = 0;
  std::string command;
};

// NOLINTNEXTLINE(bugprone-exception-escape): it takes Json's destructor for one that throws
struct Message {
  enum class Kind { request, response, malformed };
  Kind kind = Kind::malformed;
  RequestHeader header;
  Json content;  // a request's arguments, or a whole response
  std::string fault;
};

Message parse_message(std::string_view text);

std::string memory_reference(Address address);

}  // namespace sonde::dap
