#include "join/roster.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/child.h"
#include "base/status.h"
#include "join/secret.h"
#include "join/tcp.h"
#include "model/crowd.h"

namespace sonde::join {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_greet = 30s;
constexpr auto time_to_answer = 20s;
constexpr int milliseconds_between_looks = 50;

}  // namespace

Roster::Roster(EventLoop& loop, Listener& listener, BreakpointTable& table,
               const std::string& address)
    : loop_(loop),
      listener_(listener),
      table_(table),
      credentials_(read_or_make_secret(), Credentials::Side::front_end),
      socket_(listen_at(address)) {}

void Roster::open(const Program& options) {
  options_ = options;
  arrivals_ = loop_.on_readable(socket_.get(), [this] { accept_all(); });
  say_once(&Listener::on_notice,
           fmt::format("Listening at {0}. Put `sonde join {0}` in front of each rank's program; it "
                       "needs the secret in {1}.",
                       own_address(socket_), secret_path()));
}

void Roster::tell(std::function<void(Listener&)> news) {
  loop_.post([alive = std::weak_ptr(alive_), this, news = std::move(news)] {
    if (alive.lock()) news(listener_);
  });
}

// Every rank has the same to say at about the same time.
void Roster::say_once(void (Listener::*say)(const std::string&), const std::string& message) {
  if (!just_said_.insert(message).second) return;
  forget_timer_ = loop_.after(2s, [this] { just_said_.clear(); });
  tell([say, message](Listener& listener) { (listener.*say)(message); });
}

void Roster::accept_all() {
  try {
    while (Descriptor socket = accept_from(socket_)) {
      const auto peer = std::make_shared<Peer>(Peer{.link = Link(std::move(socket), credentials_)});
      const std::string address = peer_address(peer->link.socket());
      peer->name = address.substr(0, address.rfind(':'));
      peer->input =
          loop_.on_readable(peer->link.socket().get(), [this, weak = std::weak_ptr(peer)] {
            const PeerPtr own = weak.lock();
            take_messages(own);
            if (own->link.is_over()) drop(own);
          });
      peer->greeting_timer = loop_.after(time_to_greet, [&link = peer->link] { link.close(); });
      strangers_.insert(peer);
    }
  } catch (const Error& error) {
    say_once(&Listener::on_error, error.what());
    arrivals_ = loop_.after(
        1s, [this] { arrivals_ = loop_.on_readable(socket_.get(), [this] { accept_all(); }); });
  }
}

void Roster::take_messages(const PeerPtr& peer) {
  try {
    while (const std::optional<std::string> message = peer->link.receive())
      take_news(peer, *message);
  } catch (const Error&) {
    peer->link.close();
  }
}

void Roster::welcome(const PeerPtr& peer, Reader& reader) {
  const auto theirs = reader.read<std::string>();
  const auto host = reader.read<std::string>();
  if (theirs != version()) {
    const std::string why =
        fmt::format("{} has Sonde {}, and the front end has {}. Install the same on both.", host,
                    theirs, version());
    peer->link.send(encode(Kind::refused, why));
    peer->link.close();
    say_once(&Listener::on_notice, "Refused a rank: " + why);
    return;
  }
  peer->host = host.empty() ? peer->name : host;
  peer->name = "a program on " + peer->host;
  peer->greeting_timer.reset();
  members_.insert(strangers_.extract(peer));
  peer->link.send(encode(Kind::welcome, options_, table_.all(), hang_limit));
  if (!standing_order.empty()) peer->link.send(standing_order);
}

void Roster::take_news(const PeerPtr& peer, const std::string& message) {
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
      return tell([stop](Listener& listener) { listener.on_stop(stop); });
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
      return tell([id](Listener& listener) { listener.on_breakpoint_removed(id); });
    }
    case Kind::log: {
      const auto id = reader.read<BreakpointId>();
      if (table_.has(id)) table_.count_hit(id);
      return tell([id, text = peer->name + ": " + reader.read<std::string>()](Listener& listener) {
        listener.on_log(id, text);
      });
    }
    case Kind::notice:
      return say_once(&Listener::on_notice, reader.read<std::string>());
    case Kind::error:
      return say_once(&Listener::on_error, reader.read<std::string>());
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
void Roster::take_binding(const Breakpoint& breakpoint) {
  for (Site site : breakpoint.sites) {
    site.process = 0;
    if (site.line > 0) site.address = 0;
    table_.add_site(breakpoint.id, site);
  }
  if (!breakpoint.why_pending.empty()) table_.set_problem(breakpoint.id, breakpoint.why_pending);
}

void Roster::take_stall(const PeerPtr& peer, std::optional<Stall> stall) {
  if (peer->stall) --stalled_;
  peer->stall = std::move(stall);
  if (peer->stall && ++stalled_ == members_.size()) report_hang();
}

void Roster::report_hang() {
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
  chosen.peer->link.send(
      encode(Kind::call, Serial{0}, Calls::place_of<&Session::pause>(), chosen.info.id_on_host));
}

void Roster::take_processes(const PeerPtr& peer, std::vector<ProcessInfo> list) {
  std::map<ProcessId, ProcessId> gone = std::exchange(peer->ids, {});
  for (ProcessInfo& info : list) {
    const auto known = gone.extract(info.id);
    const ProcessId id = known ? known.mapped() : first_id + ++last_number_;
    if (!known) tell([id](Listener& listener) { listener.on_process(id, true); });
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
    tell([id = each.second](Listener& listener) { listener.on_process(id, false); });
  }
}

void Roster::drop(const PeerPtr& peer) {
  peer->input.reset();
  if (strangers_.erase(peer) > 0) {
    if (peer->link.state() != Link::State::refused) return;
    say_once(&Listener::on_notice,
             fmt::format("Refused a connection from {}: it doesn't have the secret in {}.",
                         peer->name, secret_path()));
    return;
  }
  take_stall(peer, std::nullopt);
  members_.erase(peer);
  const Exit exit = peer->exit.value_or(Exit{.code = status_own_failure});
  if (exit.code != 0 && !expects_ends) {
    say_once(&Listener::on_notice,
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

Roster::Entry& Roster::entry(ProcessId id) {
  const auto found = processes_.find(id);
  if (found != processes_.end()) return found->second;
  throw Error(ErrorCode::program_gone, "that process has ended, or its link is lost",
              "`processes` lists the others.");
}

void Roster::broadcast(const std::string& message) {
  for (const PeerPtr& peer : members_) peer->link.send(message);
}

std::string Roster::ask(const PeerPtr& peer, Kind kind, const std::string& rest,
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
    wait_readable(peer->link.socket().get(), milliseconds_between_looks);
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
