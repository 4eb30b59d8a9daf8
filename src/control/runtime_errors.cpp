#include "control/runtime_errors.h"

#include <fmt/format.h>

#include <array>

#include "base/files.h"
#include "base/text.h"
#include "stack/sanitizer_reports.h"

namespace sonde {
namespace {

using agent::RuntimeError;

constexpr std::size_t longest_report = 1 << 16;

std::string read_up_to(const Memory& memory, Address start, std::size_t most) {
  std::string text(start != 0 ? most : 0, '\0');
  text.resize(memory.read_some(start, text.data(), text.size()));
  return text.substr(0, text.find('\0'));
}

// libgfortran writes a message with one writev, and its array of pieces is still in the frame that
// goes on to exit. The program's standard error may be captured, so the user may see it only here.
std::string fortran_message(const Memory& memory, const Stack& stack) {
  constexpr std::size_t longest_piece = 1024;
  constexpr std::size_t most_pieces = 8;
  const auto piece_at = [&](Address slot) {
    const auto [start, size] =
        memory.try_read<std::array<Address, 2>>(slot).value_or(std::array<Address, 2>{});
    std::string piece = size <= longest_piece ? read_up_to(memory, start, size) : "";
    return piece.size() == size ? piece : "";
  };
  std::string entry;
  for (const MachineFrame& frame : stack.machine) {
    if (!frame.module || UserCode::glue_of(*frame.module) != "the Fortran library") continue;
    entry = symbol_of(frame);
    for (Address slot = frame.registers.sp(); slot < frame.cfa; slot += sizeof(Address)) {
      std::string text = piece_at(slot);
      if (text.starts_with('\n')) text.erase(0, 1);
      const bool is_start =
          starts_with_one_of(
              text,
              {"Fortran runtime error: ", "Operating system error: ", "ERROR STOP ", "STOP "}) ||
          (contains(entry, "os_error_at") && starts_with_one_of(text, {"In file '", "At line "}));
      for (std::size_t i = 1; is_start && i < most_pieces; ++i) {
        const std::string piece = piece_at(slot + 2 * i * sizeof(Address));
        if (piece == "\n") return text;
        text += piece;
      }
    }
  }
  if (contains(entry, "error_stop")) return "ERROR STOP";
  return contains(entry, "_stop_") ? "STOP" : "Fortran runtime error";
}

std::string python_line_text(const Memory& memory, const RuntimeError::PythonLine& place) {
  if (place.file == 0) return {};
  return fmt::format("{}:{}", base_name(memory.read_c_string(place.file)), place.line);
}

}  // namespace

StopInfo examine_runtime_error(Inferior& inferior, ThreadId thread, Address report) {
  using Source = RuntimeError::Source;
  const Memory& memory = inferior.memory;
  const auto error = memory.read<RuntimeError>(report);
  const std::string text = read_up_to(memory, error.text, longest_report);
  StopInfo info{.stop = {StopReason::runtime_error, {inferior.thread_ref(thread)}}};
  std::string& description = info.stop.description;
  if (error.source == Source::fortran) {
    description = fortran_message(memory, inferior.stack(info.stop.frame.thread));
    if (contains(description, "STOP"))
      description += fmt::format(": Fortran ends the process with status {}", error.status);
  } else if (error.source == Source::undefined_behaviour) {
    description = "UndefinedBehaviorSanitizer: " + (text.empty() ? "see its report" : text);
  } else {
    description = summarize_sanitizer_report(
        text, {python_line_text(memory, error.allocated), python_line_text(memory, error.freed)},
        inferior.modules(), inferior.user_code);
  }
  if (error.source == Source::fortran || error.source == Source::address_sanitizer) {
    info.outlook = StopInfo::Outlook::dies;
    info.fatal_status = {static_cast<int>(error.status)};
  }
  return info;
}

}  // namespace sonde
