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

void Relay::forward(const Ticket& ticket, const Json& arguments) {
  if (!reading_) return answer_alone(ticket);
  unanswered_[ticket.seq] = ticket;
  const Json request = {{"seq", ticket.seq},
                        {"type", "request"},
                        {"command", ticket.command},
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
  for (const auto& [seq, ticket] : std::exchange(unanswered_, {})) answer_alone(ticket);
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
void Relay::answer_alone(const Ticket& ticket) {
  const std::string& command = ticket.command;
  if (command == "launch" || command == "attach" || command == "disconnect" ||
      command == "terminate" || command == "configurationDone") {
    editor_.respond(ticket);
  } else {
    editor_.refuse(ticket, "the process has ended");
  }
  if (!std::exchange(terminated_, true)) editor_.event("terminated");
  if (command == "disconnect") on_disconnect_();
}

}  // namespace sonde::dap
