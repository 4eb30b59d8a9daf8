#include "agent_link/mailboxes.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/error.h"
#include "runtime/agent/protocol.h"

namespace sonde {
namespace {

struct Ring {
  ProcessId process = 0;
  Address mailbox = 0;
};

int doorbell_writer = -1;

void on_doorbell(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (info->si_code != SI_QUEUE) return;
  const int kept_errno = errno;
  const Ring ring{info->si_pid, reinterpret_cast<Address>(info->si_value.sival_ptr)};
  // If the pipe is full, the agent rings again.
  [[maybe_unused]] const ssize_t written = write(doorbell_writer, &ring, sizeof ring);
  errno = kept_errno;
}

Pipe install_doorbell() {
  Pipe pipe = make_pipe();
  fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
  fcntl(pipe.writer.get(), F_SETFL, O_NONBLOCK);
  doorbell_writer = pipe.writer.get();
  struct sigaction action {};
  action.sa_sigaction = on_doorbell;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(agent::doorbell_signal, &action, nullptr);
  return pipe;
}

}  // namespace

int TakenMailbox::doorbell() {
  static const Pipe pipe = install_doorbell();
  return pipe.reader.get();
}

std::vector<std::unique_ptr<TakenMailbox>> TakenMailbox::take_all(std::string_view socket) {
  std::vector<std::unique_ptr<TakenMailbox>> taken;
  for (Ring ring; read(doorbell(), &ring, sizeof ring) == sizeof ring;) {
    try {
      auto rung = std::make_unique<TakenMailbox>(ring.process, ring.mailbox);
      rung->mailbox_.socket.back() = '\0';
      if (rung->mailbox_.socket.data() != socket || rung->mailbox_.state != agent::Mailbox::posted)
        continue;
      rung->is_taken_ = true;
      rung->set_state(agent::Mailbox::taken);
      taken.push_back(std::move(rung));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a late ring, for one that has gone
    }
  }
  return taken;
}

TakenMailbox::TakenMailbox(ProcessId process, Address address)
    : process_(process),
      address_(address),
      memory_(process),
      mailbox_(memory_.read<agent::Mailbox>(address)) {}

std::string TakenMailbox::request() const {
  std::string bytes(std::min<std::size_t>(mailbox_.request_size, agent::largest_message), '\0');
  bytes.resize(memory_.read_some(mailbox_.request, bytes.data(), bytes.size()));
  return bytes;
}

void TakenMailbox::answer(std::string_view reply) {
  if (!std::exchange(is_taken_, false)) return;
  const auto now = memory_.try_read<agent::Mailbox>(address_);
  if (!now || now->serial != mailbox_.serial || now->socket != mailbox_.socket) return;
  const std::uint64_t size = reply.size() <= mailbox_.reply_room ? reply.size() : 0;
  memory_.write_some(mailbox_.reply, reply.data(), size);
  memory_.write_some(address_ + offsetof(agent::Mailbox, reply_size), &size, sizeof size);
  set_state(agent::Mailbox::answered);
}

void TakenMailbox::set_state(agent::Mailbox::State state) {
  memory_.write_some(address_ + offsetof(agent::Mailbox, state), &state, 1);
}

}  // namespace sonde
