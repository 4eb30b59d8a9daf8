#include "frontends/dap/child_sessions.h"

#include <algorithm>

#include "base/error.h"
#include "model/process_set.h"

namespace sonde::dap {
namespace {

// A fork that only runs another command comes and goes sooner.
constexpr std::chrono::milliseconds shortest_life(300);
constexpr std::chrono::seconds session_timeout(20);

}  // namespace

void ChildSessions::enable(const std::string& request, const Json& arguments) {
  request_ = request;
  inherited_ = Json::object();
  // They say how to reach this machine.
  for (const char* name : {"type", "adapter", "token"}) {
    if (arguments.contains(name)) inherited_[name] = arguments[name];
  }
}

void ChildSessions::note_start(ProcessId process) {
  if (request_.empty()) return;
  children_[process].timer =
      loop_.after(shortest_life, [this, process] { on_long_lived(process); });
}

void ChildSessions::invite(const ProcessInfo& process) {
  const auto child = children_.find(process.id);
  if (child == children_.end() || child->second.invitation != 0) return;
  const auto give_up = [this, id = process.id] { leave_to_root(id); };
  try {
    if (!socket_) arrivals_ = loop_.on_readable(socket_.emplace().get(), [this] { accept(); });
  } catch (const Error& error) {
    root_.say(error.what(), "stderr");
    child->second.timer = loop_.after({}, give_up);
    return;
  }
  // Nothing of the program's own text goes in: an editor would run a ${command:...} in it.
  Json configuration = inherited_;
  configuration["name"] = name_of(process);
  configuration[parent_attribute] = {{"socket", socket_->path()}, {"process", process.id}};
  child->second.invitation =
      root_.request("startDebugging", {{"request", request_}, {"configuration", configuration}});
  child->second.timer = loop_.after(session_timeout, give_up);
}

void ChildSessions::on_response(const Message& response) {
  const auto child = std::ranges::find_if(children_, [&](const auto& each) {
    return response.content.value("request_seq", Json()) == each.second.invitation;
  });
  if (child != children_.end() && response.content.value("success", Json()) != true) {
    leave_to_root(child->first);
  }
}

void ChildSessions::accept() {
  Descriptor connection = accept_connection(socket_ ? socket_->get() : -1);
  if (!connection) return;
  const auto link = std::make_shared<Link>(std::move(connection));
  inbox_.add(link->socket.get(), link->outbox,
             {[this, link](const Message& message) { on_message(link, message); },
              [this, link] { leave_to_root(link->process); }});
}

bool ChildSessions::admit(const LinkPtr& link, ProcessId process) {
  const auto child = children_.find(process);
  if (child == children_.end() || child->second.link || link->process != 0) return false;
  child->second.link = link;
  link->process = process;
  return true;
}

void ChildSessions::note_configured(Link& link) {
  if (link.process == 0 || std::exchange(link.configured, true)) return;
  children_.at(link.process).timer.reset();
  on_settled(link.process);
}

void ChildSessions::leave_to_root(ProcessId process) {
  if (!children_.contains(process)) return;
  end(process);
  on_settled(process);
}

void ChildSessions::end(ProcessId process) {
  const auto child = children_.extract(process);
  if (!child || !child.mapped().link) return;
  child.mapped().link->process = 0;
  child.mapped().link->outbox.event("terminated");
}

void ChildSessions::end_all() {
  while (!children_.empty()) end(children_.begin()->first);
}

ProcessId ChildSessions::owner_of(ProcessId process) const {
  return children_.contains(process) ? process : 0;
}

Outbox* ChildSessions::outbox_of(ProcessId process) const {
  const auto child = children_.find(process);
  if (child == children_.end()) return &root_;
  const LinkPtr& link = child->second.link;
  return link && link->configured ? &link->outbox : nullptr;
}

void ChildSessions::broadcast(const char* event, const Json& body) const {
  root_.event(event, body);
  for (const auto& [process, child] : children_) {
    if (child.link) child.link->outbox.event(event, body);
  }
}

}  // namespace sonde::dap
