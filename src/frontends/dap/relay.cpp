#include "frontends/dap/relay.h"

#include <unistd.h>

#include <array>
#include <utility>

#include "base/sockets.h"

namespace sonde::dap {

Relay::Relay(EventLoop& loop, Outbox& editor, const std::string& socket,
             std::function<void()> on_disconnect)
    : editor_(editor), on_disconnect_(std::move(on_disconnect)), parent_(connect_to(socket)) {
  if (parent_) reading_ = loop.on_readable(parent_.get(), [this] { read_parent(); });
}

void Relay::forward(const RequestHeader& header, const Json& arguments) {
  if (!reading_) return answer_alone(header);
  unanswered_[header.seq] = header;
  const Json request = {{"seq", header.seq},
                        {"type", "request"},
                        {"command", header.command},
                        {"arguments", arguments}};
  write_all(parent_.get(), frame(request.dump()));
}

void Relay::read_parent() {
  std::array<char, 1U << 16U> buffer{};
  const ssize_t count = read(parent_.get(), buffer.data(), buffer.size());
  if (count > 0) {
    deframer_.feed({buffer.data(), static_cast<std::size_t>(count)});
    while (const auto packet = deframer_.next())
      pass_back(Json::parse(packet->body, nullptr, false));
    return;
  }
  reading_.reset();
  for (const auto& [seq, header] : std::exchange(unanswered_, {})) answer_alone(header);
  if (!std::exchange(terminated_, true)) editor_.event("terminated");
}

void Relay::pass_back(Json message) {
  if (!message.is_object()) return;
  terminated_ = terminated_ || message.value("event", Json()) == "terminated";
  const Json seq = message.value("request_seq", Json());
  const auto answered = unanswered_.extract(seq.is_number_integer() ? seq.get<int>() : 0);
  editor_.send(std::move(message));
  if (answered && answered.mapped().command == "disconnect") on_disconnect_();
}

// A program that ends while its children's sessions open is no failure to trouble the user with.
void Relay::answer_alone(const RequestHeader& header) {
  const std::string& command = header.command;
  if (command == "launch" || command == "attach" || command == "disconnect" ||
      command == "terminate" || command == "configurationDone") {
    editor_.respond(header);
  } else {
    editor_.refuse(header, "the process has ended");
  }
  if (!std::exchange(terminated_, true)) editor_.event("terminated");
  if (command == "disconnect") on_disconnect_();
}

}  // namespace sonde::dap
