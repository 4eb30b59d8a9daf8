#include "backend/gdb/frame_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "target/arch/arch.h"

namespace sonde::gdb {
namespace {

constexpr std::string_view crash_signals = "SIGSEGV SIGBUS SIGILL SIGFPE SIGABRT";

}  // namespace

std::string FrameView::options() {
  return fmt::format("{} --frame {}", backend_.thread_option(place_.thread), place_.inline_level);
}

// An older gdb fails to, and then leaves the program damaged after a call.
bool FrameView::can_write_vectors() {
  return !arch::has_registers_unknown_to_old_gdb() || backend_.version() >= 14;
}

bool FrameView::can_call() const {
  return place_.is_innermost || place_.has_frame_pointer;
}

std::vector<FrameView::Loan> FrameView::loans(bool for_calls) {
  const Registers& frame = place_.frame.registers;
  const Registers own = backend_.registers(place_.thread).general;
  std::vector<Loan> loans;
  for (std::size_t which = 0; which < arch::register_count; ++which) {
    if (!frame.has(which)) continue;
    Loan loan{std::string(arch::register_names.at(which)), frame.values.at(which),
              own.values.at(which), frame.saved_at.at(which)};
    if (which == arch::pc_register) loan = {loan.name, frame.code_address(), loan.own};
    if (which == arch::sp_register)
      loan = {loan.name, for_calls ? place_.spare_stack : frame.sp(), loan.own};
    if (loan.lent != loan.own || loan.home != 0) loans.push_back(loan);
  }
  // Only optimised code keeps variables in vector registers.
  if (frame.vector_image == 0 || place_.has_frame_pointer || !can_write_vectors()) return loans;
  std::vector<std::string> reads;
  const std::size_t first = loans.size();
  for (std::size_t i = 0; i < arch::vector_register_count; ++i) {
    const Address home = arch::vector_register_slot(frame.vector_image, i);
    loans.push_back({arch::vector_register_name(i), memory_.read<std::uint64_t>(home), 0, home});
    reads.push_back(fmt::format("-data-evaluate-expression {} --frame 0 --language c ${}",
                                backend_.thread_option(place_.thread), loans.back().name));
  }
  const std::vector<Answer> answers = backend_.client().run_all(reads);
  for (std::size_t i = 0; i < answers.size(); ++i) {
    loans[first + i].own = parse_integer(answers[i].checked().fields["value"].text).value_or(0);
  }
  return loans;
}

std::vector<Answer> FrameView::run(const std::vector<std::string>& commands, bool may_change) {
  const std::string evaluate = fmt::format("-data-evaluate-expression {} --frame 0 --language c ",
                                           backend_.thread_option(place_.thread));
  const auto set = [&](std::string_view name, std::uint64_t value) {
    return evaluate + fmt::format("${}={:#x}", name, value);
  };
  const bool calls = may_change && can_call() && can_write_vectors();
  const bool innermost = place_.is_innermost;
  const Address pc = place_.frame.registers.pc();
  const std::vector<Loan> lent = innermost ? std::vector<Loan>{} : loans(calls);

  std::vector<std::string> batch = {
      fmt::format("-gdb-set may-call-functions {}", calls ? "on" : "off")};
  for (const Loan& loan : lent) batch.push_back(set(loan.name, loan.lent));
  if (innermost && place_.has_inlined_calls) {
    // gdb hides the inlined calls that start where it stopped, until the pc changes.
    batch.insert(batch.end(), {set(arch::register_names[arch::pc_register], pc + 1),
                               set(arch::register_names[arch::pc_register], pc)});
  }
  if (calls) batch.push_back(console_command(fmt::format("handle {} stop nopass", crash_signals)));
  const std::size_t first = batch.size();
  batch.insert(batch.end(), commands.begin(), commands.end());
  const std::size_t last = batch.size();
  if (may_change) {
    for (const Loan& loan : lent) batch.push_back(evaluate + "(long)$" + loan.name);
  }
  for (const Loan& loan : lent) batch.push_back(set(loan.name, loan.own));
  // If Sonde is killed, cuda-gdb needs a call to let go of the GPU.
  if (!calls) batch.emplace_back("-gdb-set may-call-functions on");
  if (calls) std::ranges::move(backend_.crash_handling(), std::back_inserter(batch));

  const auto has_call = [](const std::string& command) { return contains(command, "("); };
  const bool may_call = calls && std::ranges::any_of(commands, has_call);
  const auto run_batch = [&] {
    const GdbBackend::Calling calling(backend_, calls, place_.thread);
    return backend_.client().run_all(batch);
  };
  std::vector<Answer> answers;
  if (may_call || !lent.empty() || place_.has_inlined_calls) {
    const Address from = innermost ? pc : place_.frame.registers.code_address();
    const auto loan = backend_.lend_registers(place_.thread, may_call ? from : 0);
    answers = run_batch();
  } else {
    answers = run_batch();
  }
  // An assignment to a variable that lives in a register goes where the frame keeps it.
  for (std::size_t i = 0; may_change && i < lent.size(); ++i) {
    const auto value = parse_integer(answers[last + i].fields["value"].text);
    if (!value || static_cast<std::uint64_t>(*value) == lent[i].lent) continue;
    if (lent[i].home != 0) memory_.write(lent[i].home, *value);
  }
  return {answers.begin() + static_cast<std::ptrdiff_t>(first),
          answers.begin() + static_cast<std::ptrdiff_t>(last)};
}

}  // namespace sonde::gdb
