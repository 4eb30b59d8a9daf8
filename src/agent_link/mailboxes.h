// Sonde's side of runtime/agent/mailbox.h.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/agent/mailbox.h"
#include "target/memory.h"

namespace sonde {

// A request that has been taken from a mailbox. Its thread waits until this is answered or
// destroyed.
class TakenMailbox {
 public:
  // Readable when `take_all` has something to do.
  static int doorbell();
  // Those that have been rung for, and that are addressed to the socket of this name.
  static std::vector<std::unique_ptr<TakenMailbox>> take_all(std::string_view socket);

  TakenMailbox(ProcessId process, Address address);
  TakenMailbox(const TakenMailbox&) = delete;
  TakenMailbox& operator=(const TakenMailbox&) = delete;
  ~TakenMailbox() { answer({}); }

  [[nodiscard]] ProcessId process() const { return process_; }
  [[nodiscard]] std::string request() const;
  void answer(std::string_view reply);

 private:
  void set_state(agent::Mailbox::State state);

  ProcessId process_;
  Address address_;
  ProcessMemory memory_;
  agent::Mailbox mailbox_;
  bool is_taken_ = false;
};

}  // namespace sonde
