// JSON-RPC on two descriptors, one message a line. A thread of its own reads, so that a ping is
// answered, and a call is cut short, even while an evaluation holds up the event loop.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <thread>

#include "base/descriptor.h"
#include "base/event_loop.h"

namespace sonde::mcp {

using Json = nlohmann::ordered_json;

enum class RpcError {
  parse = -32700,
  invalid_request = -32600,
  no_method = -32601,
  invalid_params = -32602,
  internal = -32603,
};

// NOLINTNEXTLINE(bugprone-exception-escape): it takes Json's destructor for one that throws
struct RpcRequest {
  Json id;
  std::string method;
  Json params;  // an object
};

class Transport {
 public:
  // Both are called on the reading thread.
  struct Interrupts {
    std::function<void()> cancel;  // makes an evaluation give up
    std::function<void()> kill;    // ends a launched program, when the client can't wait for that
  };

  Transport(EventLoop& loop, int input, int output);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  // Whether `next` has a request to give, or the client has gone.
  [[nodiscard]] bool ready();
  // Begins the next request. There is none once the client has gone.
  std::optional<RpcRequest> next();
  // Each of these ends the current request.
  void respond(Json result);
  void refuse(RpcError code, const std::string& message);

  void set_interrupts(Interrupts interrupts);
  // Interrupts the current request if it is still under way after that long.
  void set_time_limit(std::optional<std::chrono::milliseconds> limit);
  // Whether the current request should give up: it was cancelled, or `end` or the client's
  // departure is waiting for it.
  [[nodiscard]] bool abandoned();
  [[nodiscard]] bool timed_out();
  // As if the client had gone.
  void close();

 private:
  using Clock = std::chrono::steady_clock;

  // NOLINTNEXTLINE(bugprone-exception-escape): as above
  struct Current {
    Json id;
    Clock::time_point began = Clock::now();
    std::optional<Clock::time_point> deadline;
    std::optional<Clock::time_point> interrupted;
    bool cancelled = false;
    bool answered = false;
  };

  void read_messages();
  // The rest need the lock.
  void receive(std::string_view line);
  void supervise();
  [[nodiscard]] bool is_ending() const;
  void send(const Json& id, const char* key, Json value) const;
  void send_error(const Json& id, RpcError code, const std::string& message) const;

  EventLoop& loop_;
  int input_;
  int output_;
  Pipe quit_ = make_pipe();
  std::mutex mutex_;
  std::deque<RpcRequest> queue_;
  std::optional<Current> current_;
  Interrupts interrupts_;
  bool closed_ = false;
  std::thread reader_;
};

}  // namespace sonde::mcp
