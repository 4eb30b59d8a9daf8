#include "frontends/dap/wire/outbox.h"

#include "base/descriptor.h"
#include "frontends/dap/wire/framing.h"

namespace sonde::dap {
namespace {

Json response(const RequestHeader& header, bool success) {
  return {{"type", "response"},
          {"request_seq", header.seq},
          {"command", header.command},
          {"success", success}};
}

}  // namespace

int Outbox::send(Json message) {
  const std::scoped_lock lock(mutex_);
  message["seq"] = ++last_seq_;
  write_all(fd_, frame(message.dump(-1, ' ', false, Json::error_handler_t::replace)));
  return last_seq_;
}

void Outbox::respond(const RequestHeader& header, Json body) {
  Json message = response(header, true);
  if (!body.is_null()) message["body"] = std::move(body);
  send(std::move(message));
}

void Outbox::refuse(const RequestHeader& header, const std::string& why) {
  Json message = response(header, false);
  message["message"] = why;
  message["body"] = Json::object();
  send(std::move(message));
}

void Outbox::event(const char* name, Json body) {
  Json message = {{"type", "event"}, {"event", name}};
  if (!body.is_null()) message["body"] = std::move(body);
  send(std::move(message));
}

int Outbox::request(const char* command, Json arguments) {
  return send({{"type", "request"}, {"command", command}, {"arguments", std::move(arguments)}});
}

void Outbox::say(const std::string& line, const char* category) {
  event("output", {{"category", category}, {"output", line.ends_with('\n') ? line : line + "\n"}});
}

}  // namespace sonde::dap
