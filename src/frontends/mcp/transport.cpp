#include "frontends/mcp/transport.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"

namespace sonde::mcp {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_line = std::size_t{4} << 20U;
constexpr int deepest_nesting = 32;
constexpr int supervision_milliseconds = 50;
// A quick request that merely came just before `end` gets to finish.
constexpr auto grace_period = 300ms;
constexpr auto time_to_give_up = 1s;

Json parse_line(std::string_view line) {
  bool too_deep = false;
  Json message = Json::parse(
      line,
      [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
        too_deep = too_deep || depth > deepest_nesting;
        return !too_deep;
      },
      false);
  return too_deep ? Json(Json::value_t::discarded) : std::move(message);
}

}  // namespace

Transport::Transport(EventLoop& loop, int input, int output)
    : loop_(loop), input_(input), output_(output), reader_([this] { read_messages(); }) {}

Transport::~Transport() {
  write_all(quit_.writer.get(), "x");
  reader_.join();
}

void Transport::read_messages() {
  std::array<pollfd, 2> sources = {{{quit_.reader.get(), POLLIN, 0}, {input_, POLLIN, 0}}};
  std::string line;
  while (sources[0].revents == 0) {
    const bool has_input = poll(sources.data(), sources.size(), supervision_milliseconds) > 0 &&
                           sources[1].revents != 0;
    std::array<char, 1U << 16U> buffer;  // NOLINT(*-member-init)
    const ssize_t count = has_input ? read(input_, buffer.data(), buffer.size()) : -1;
    const std::scoped_lock lock(mutex_);
    if (has_input && (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN))) {
      sources[1].fd = -1;
      receive(std::exchange(line, {}));
      closed_ = true;
    }
    for (ssize_t at = 0; at < count; ++at) {
      if (buffer[at] == '\n') {
        receive(std::exchange(line, {}));
      } else if (line.size() <= longest_line) {
        line += buffer[at];
      }
    }
    if (has_input) loop_.post([] {});
    supervise();
  }
}

void Transport::receive(std::string_view line) {
  if (line.size() > longest_line)
    return send_error(nullptr, RpcError::invalid_request, "a message may have 4 MiB at most");
  if (trim(line).empty()) return;
  const Json message = parse_line(line);
  if (message.is_discarded())
    return send_error(nullptr, RpcError::parse, "a line is not JSON, or is nested too deeply");
  if (!message.is_object())
    return send_error(nullptr, RpcError::invalid_request, "send one JSON object a line");
  if (message.contains("result") || message.contains("error")) return;
  const Json id = message.value("id", Json());
  const Json method = message.value("method", Json());
  const Json params = message.value("params", Json::object());
  if (!method.is_string() || !params.is_object() || id.is_structured()) {
    send_error(id.is_structured() ? Json() : id, RpcError::invalid_request,
               R"(a request needs a string for "method", and an object for "params")");
  } else if (method == "notifications/cancelled") {
    const Json cancelled = params.value("requestId", Json());
    std::erase_if(queue_, [&](const RpcRequest& request) { return request.id == cancelled; });
    if (current_ && current_->id == cancelled) current_->cancelled = current_->answered = true;
  } else if (id.is_null()) {
    return;  // no other notification matters
  } else if (method == "ping") {
    send(id, "result", Json::object());
  } else {
    queue_.push_back({id, method.get<std::string>(), params});
  }
}

bool Transport::is_ending() const {
  if (!current_ || Clock::now() < current_->began + grace_period) return false;
  return closed_ || std::ranges::any_of(queue_, [](const RpcRequest& request) {
           return request.method == "tools/call" && request.params.value("name", Json()) == "end";
         });
}

void Transport::supervise() {
  const auto now = Clock::now();
  const bool ending = is_ending();
  if (!current_ || !(ending || current_->cancelled || now > current_->deadline.value_or(now)))
    return;
  loop_.post([] {});
  const bool is_stuck = now - current_->interrupted.value_or(now) > time_to_give_up;
  if (!current_->interrupted) current_->interrupted = now;
  // A session that is interrupted for long gives the program up, which only an ending may lead to.
  if (interrupts_.cancel && (!is_stuck || ending)) interrupts_.cancel();
  if (!is_stuck) return;
  if (ending && interrupts_.kill) std::exchange(interrupts_.kill, {})();
  if (ending || std::exchange(current_->answered, true)) return;
  const char* text =
      "The time limit has passed, in code that can't be interrupted. Other calls wait until it "
      "returns; `end` does not.";
  send(current_->id, "result",
       {{"content", Json::array({{{"type", "text"}, {"text", text}}})}, {"isError", true}});
}

void Transport::send(const Json& id, const char* key, Json value) const {
  const Json message = {{"jsonrpc", "2.0"}, {"id", id}, {key, std::move(value)}};
  write_all(output_, message.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

void Transport::send_error(const Json& id, RpcError code, const std::string& message) const {
  send(id, "error", {{"code", code}, {"message", message}});
}

bool Transport::ready() {
  const std::scoped_lock lock(mutex_);
  return closed_ || !queue_.empty();
}

std::optional<RpcRequest> Transport::next() {
  const std::scoped_lock lock(mutex_);
  if (queue_.empty()) return std::nullopt;
  RpcRequest request = std::move(queue_.front());
  queue_.pop_front();
  current_ = Current{request.id};
  return request;
}

void Transport::respond(Json result) {
  const std::scoped_lock lock(mutex_);
  if (current_ && !current_->answered) send(current_->id, "result", std::move(result));
  current_.reset();
}

void Transport::refuse(RpcError code, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (current_ && !current_->answered) send_error(current_->id, code, message);
  current_.reset();
}

void Transport::set_interrupts(Interrupts interrupts) {
  const std::scoped_lock lock(mutex_);
  interrupts_ = std::move(interrupts);
}

void Transport::set_time_limit(std::optional<std::chrono::milliseconds> limit) {
  const std::scoped_lock lock(mutex_);
  if (current_) current_->deadline = limit ? std::optional(Clock::now() + *limit) : std::nullopt;
}

bool Transport::abandoned() {
  const std::scoped_lock lock(mutex_);
  return current_ && (current_->cancelled || is_ending());
}

bool Transport::timed_out() {
  const std::scoped_lock lock(mutex_);
  return current_ && current_->deadline && Clock::now() > *current_->deadline;
}

void Transport::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  queue_.clear();
}

}  // namespace sonde::mcp
