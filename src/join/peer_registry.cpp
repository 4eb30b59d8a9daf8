#include "join/peer_registry.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/child.h"
#include "base/sockets.h"
#include "base/status.h"
#include "base/tcp.h"
#include "join/secret.h"
#include "model/process_set.h"

namespace sonde::join {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_greet = 30s;
constexpr auto time_to_answer = 20s;
constexpr int poll_milliseconds = 50;

// Empty if nobody is waiting.
Descriptor accept_from(const Descriptor& listener) {
  if (Descriptor socket = accept_connection(listener.get()))
    return tcp::with_keepalive(std::move(socket));
  if (errno != EMFILE && errno != ENFILE) return {};
  throw Error(ErrorCode::system, "no more ranks can join: Sonde is out of descriptors",
              "Raise the hard limit that `ulimit -Hn` shows.");
}

}  // namespace

PeerRegistry::PeerRegistry(EventLoop& loop, Listener& listener, BreakpointTable& table,
                           const std::string& address)
    : loop_(loop),
      listener_(listener),
      table_(table),
      credentials_(read_or_make_secret(), Credentials::Side::front_end),
      socket_(tcp::listen(address,
                          "Give one of this host's own addresses, and a port that is free.")) {}

void PeerRegistry::open(const Program& options) {
  options_ = options;
  arrivals_ = loop_.on_readable(socket_.get(), [this] { accept_all(); });
  notify_once(
      &Listener::on_notice,
      fmt::format("Listening at {0}. Put `sonde join {0}` in front of each rank's program; it "
                  "needs the secret in {1}.",
                  tcp::local_address(socket_), secret_path()));
}

void PeerRegistry::notify(std::function<void(Listener&)> event) {
  loop_.post([alive = std::weak_ptr(alive_), this, event = std::move(event)] {
    if (alive.lock()) event(listener_);
  });
}

// Drops repeats, since every rank sends the same message at about the same time.
void PeerRegistry::notify_once(void (Listener::*say)(const std::string&),
                               const std::string& message) {
  if (!just_said_.insert(message).second) return;
  forget_timer_ = loop_.after(2s, [this] { just_said_.clear(); });
  notify([say, message](Listener& listener) { (listener.*say)(message); });
}

void PeerRegistry::accept_all() {
  try {
    while (Descriptor socket = accept_from(socket_)) {
      const auto peer = std::make_shared<Peer>(Peer{.link = Link(std::move(socket), credentials_)});
      peer->name = tcp::peer_host(peer->link.socket());
      peer->input =
          loop_.on_readable(peer->link.socket().get(), [this, weak = std::weak_ptr(peer)] {
            const PeerPtr own = weak.lock();
            take_messages(own);
            if (own->link.is_over()) drop(own);
          });
      peer->greeting_timer = loop_.after(time_to_greet, [&link = peer->link] { link.close(); });
      unauthenticated_.insert(peer);
    }
  } catch (const Error& error) {
    notify_once(&Listener::on_error, error.what());
    arrivals_ = loop_.after(
        1s, [this] { arrivals_ = loop_.on_readable(socket_.get(), [this] { accept_all(); }); });
  }
}

void PeerRegistry::take_messages(const PeerPtr& peer) {
  try {
    while (const std::optional<std::string> message = peer->link.receive())
      handle_message(peer, *message);
  } catch (const Error&) {
    peer->link.close();
  }
}

void PeerRegistry::welcome(const PeerPtr& peer, Reader& reader) {
  const auto theirs = reader.read<std::string>();
  const auto host = reader.read<std::string>();
  if (theirs != version()) {
    const std::string why =
        fmt::format("{} has Sonde {}, and the front end has {}. Install the same on both.", host,
                    theirs, version());
    peer->link.send(encode(Kind::refused, why));
    peer->link.close();
    notify_once(&Listener::on_notice, "Refused a rank: " + why);
    return;
  }
  peer->host = host.empty() ? peer->name : host;
  peer->name = "a program on " + peer->host;
  peer->greeting_timer.reset();
  members_.insert(unauthenticated_.extract(peer));
  peer->link.send(encode(Kind::welcome, options_, table_.all(), hang_limit));
  if (!call_for_new_members.empty()) peer->link.send(call_for_new_members);
}

void PeerRegistry::handle_message(const PeerPtr& peer, const std::string& message) {
  Reader reader(message);
  const auto kind = reader.read<Kind>();
  if (peer->host.empty() != (kind == Kind::hello))
    throw Error(ErrorCode::system, "a message came out of turn");
  switch (kind) {
    case Kind::hello:
      return welcome(peer, reader);
    case Kind::processes:
      return take_processes(peer, reader.read<std::vector<ProcessInfo>>());
    case Kind::stop: {
      auto stop = reader.read<Stop>();
      const auto id = peer->ids.find(stop.frame.thread.process);
      if (id == peer->ids.end()) return;
      stop.frame.thread.process = id->second;
      mark_as_hang(stop, hang_);
      for (const BreakpointId each : stop.breakpoints) {
        if (table_.has(each)) table_.count_hit(each);
      }
      return notify([stop](Listener& listener) { listener.on_stop(stop); });
    }
    case Kind::warning: {
      auto warning = reader.read<Warning>();
      const auto id = peer->ids.find(warning.stop.frame.thread.process);
      warning.stop.frame.thread.process = id != peer->ids.end() ? id->second : 0;
      return notify([warning](Listener& listener) { listener.on_warning(warning); });
    }
    case Kind::bound:
      return take_binding(reader.read<Breakpoint>());
    case Kind::stall:
      return take_stall(peer, reader.read<std::optional<Stall>>());
    case Kind::removed: {
      const auto id = reader.read<BreakpointId>();
      if (!table_.has(id)) return;
      table_.remove(id);
      broadcast(encode(Kind::remove_breakpoint, id));
      return notify([id](Listener& listener) { listener.on_breakpoint_removed(id); });
    }
    case Kind::log: {
      const auto id = reader.read<BreakpointId>();
      if (table_.has(id)) table_.count_hit(id);
      return notify([id, text = peer->name + ": " + reader.read<std::string>()](
                        Listener& listener) { listener.on_log(id, text); });
    }
    case Kind::notice:
      return notify_once(&Listener::on_notice, reader.read<std::string>());
    case Kind::error:
      return notify_once(&Listener::on_error, reader.read<std::string>());
    case Kind::ended:
      peer->exit = reader.read<Exit>();
      return peer->link.close();
    case Kind::answer:
    case Kind::failure:
      if (reader.read<Serial>() != peer->awaited) return;
      peer->awaited = 0;
      peer->answer = message;
      return;
    default:
      throw Error(ErrorCode::system, "a message is of no known kind");
  }
}

// Addresses differ from process to process, so one site stands for all that are at its line.
void PeerRegistry::take_binding(const Breakpoint& breakpoint) {
  for (Site site : breakpoint.sites) {
    site.process = 0;
    if (site.line > 0) site.address = 0;
    table_.add_site(breakpoint.id, site);
  }
  if (!breakpoint.why_pending.empty()) table_.set_problem(breakpoint.id, breakpoint.why_pending);
}

void PeerRegistry::take_stall(const PeerPtr& peer, std::optional<Stall> stall) {
  if (peer->stall) --stalled_;
  peer->stall = std::move(stall);
  if (peer->stall && ++stalled_ == members_.size()) report_hang();
}

void PeerRegistry::report_hang() {
  Stall whole;
  for (const PeerPtr& peer : members_) {
    Stall own = std::exchange(peer->stall, std::nullopt).value_or(Stall{});
    for (ProcessStacks& each : own.stacks) {
      const auto id = peer->ids.find(each.process.id);
      if (id == peer->ids.end()) continue;
      if (each.process.id == own.process && (whole.process == 0 || own.is_grave > whole.is_grave)) {
        whole.process = id->second;
        whole.is_grave = own.is_grave;
        whole.cause = fmt::format("In {}: {}", name_of(entry(id->second).info), own.cause);
      }
      each.process = entry(id->second).info;
      whole.stacks.push_back(std::move(each));
    }
  }
  stalled_ = 0;
  if (whole.process == 0 || !hang_limit) return;
  std::ranges::stable_sort(whole.stacks, {}, [](const auto& each) { return each.process.rank; });
  hang_ = describe_stall(whole, *hang_limit);
  const Entry& chosen = entry(hang_->process);
  chosen.peer->link.send(one_way_call<&Session::pause>(chosen.info.id_on_host));
}

void PeerRegistry::take_processes(const PeerPtr& peer, std::vector<ProcessInfo> list) {
  std::map<ProcessId, ProcessId> gone = std::exchange(peer->ids, {});
  for (ProcessInfo& info : list) {
    const auto known = gone.extract(info.id);
    const ProcessId id = known ? known.mapped() : first_id + ++last_number_;
    if (!known) notify([id](Listener& listener) { listener.on_process(id, true); });
    peer->ids[info.id] = id;
    info.host = peer->host;
    info.id_on_host = std::exchange(info.id, id);
    info.number = id - first_id;
    info.parent = peer->ids.contains(info.parent) ? peer->ids[info.parent] : 0;
    if (&info == &list.front() || info.is_rank) peer->name = name_of(info);
    processes_[id] = {info, peer};
  }
  for (const auto& each : gone) {
    processes_.erase(each.second);
    notify([id = each.second](Listener& listener) { listener.on_process(id, false); });
  }
}

void PeerRegistry::drop(const PeerPtr& peer) {
  peer->input.reset();
  if (unauthenticated_.erase(peer) > 0) {
    if (peer->link.state() != Link::State::refused) return;
    notify_once(&Listener::on_notice,
                fmt::format("Refused a connection from {}: it doesn't have the secret in {}.",
                            peer->name, secret_path()));
    return;
  }
  take_stall(peer, std::nullopt);
  members_.erase(peer);
  const Exit exit = peer->exit.value_or(Exit{.code = status_own_failure});
  if (exit.code != 0 && !quitting) {
    notify_once(&Listener::on_notice,
                !peer->exit
                    ? fmt::format("Lost the link to {}; if it lives, it runs on alone.", peer->name)
                : exit.signal != 0
                    ? fmt::format("{} ended {}.", signal_name(exit.signal), peer->name)
                    : fmt::format("Status {} from {}, which has ended.", exit.code, peer->name));
  }
  if (worst_exit_.code == 0) worst_exit_ = exit;
  take_processes(peer, {});
  if (members_.empty()) on_empty(worst_exit_);
}

PeerRegistry::Entry& PeerRegistry::entry(ProcessId id) {
  const auto found = processes_.find(id);
  if (found != processes_.end()) return found->second;
  throw Error(ErrorCode::program_gone, "that process has ended, or its link is lost",
              "`processes` lists the others.");
}

void PeerRegistry::broadcast(const std::string& message) {
  for (const PeerPtr& peer : members_) peer->link.send(message);
}

std::string PeerRegistry::ask(const PeerPtr& peer, Kind kind, const std::string& rest,
                              bool may_take_long) {
  const auto silence = [&] {
    return Error(ErrorCode::wrong_state, peer->name + " is not answering",
                 "The others can still be used, and so can it once it has answered.");
  };
  take_messages(peer);
  if (peer->awaited != 0) throw silence();
  cancelled_ = false;
  peer->awaited = ++last_serial_;
  peer->link.send(encode(kind, peer->awaited) + rest);
  const auto deadline = std::chrono::steady_clock::now() + time_to_answer;
  while (peer->awaited != 0) {
    if (peer->link.is_over())
      throw Error(ErrorCode::program_gone, peer->name + " has ended, or its link is lost");
    if (cancelled_ || (!may_take_long && std::chrono::steady_clock::now() > deadline))
      throw silence();
    wait_readable(peer->link.socket().get(), poll_milliseconds);
    take_messages(peer);
  }
  const std::string answer = std::exchange(peer->answer, std::nullopt).value_or("");
  Reader reader(answer);
  if (reader.read<Kind>() == Kind::answer) return answer.substr(sizeof(Kind) + sizeof(Serial));
  reader.read<Serial>();
  const auto code = reader.read<ErrorCode>();
  const auto cause = reader.read<std::string>();
  throw Error(code, cause, reader.read<std::string>());
}

}  // namespace sonde::join
