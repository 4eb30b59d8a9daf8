#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/base64.h"
#include "base/error.h"
#include "frontends/dap/requests/handlers.h"

namespace sonde::dap {
namespace {

constexpr std::size_t most_bytes = 8U << 20U;
constexpr int most_instructions = 20000;
constexpr Address page_size = 4096;

ProcessId stopped_process(const Call& call) {
  return call.shown_frame().thread.process;
}

Json read_memory(const Call& call) {
  const Address address = call.arguments.address("memoryReference");
  const std::size_t count = std::min(call.arguments.size("count"), most_bytes);
  const std::string bytes = call.session().read_memory(stopped_process(call), address, count);
  const std::string reference = call.arguments.text("memoryReference");
  const Json start = {{"memoryReference", reference}};
  const Address end = address + count - Arguments(start).address("memoryReference");
  call.debug_session.note_memory_read(reference, static_cast<std::int64_t>(end));
  Json body = {{"address", memory_reference(address)}, {"data", to_base64(bytes)}};
  if (bytes.size() < count) {
    // The next page may be readable again.
    const Address rest_of_page = page_size - (address + bytes.size()) % page_size;
    body["unreadableBytes"] = std::min<std::size_t>(count - bytes.size(), rest_of_page);
  }
  return body;
}

Json write_memory(const Call& call) {
  const auto bytes = from_base64(call.arguments.text("data"));
  if (!bytes) throw Error(ErrorCode::usage, "\"data\" must be base64");
  call.session().write_memory(stopped_process(call), call.arguments.address("memoryReference"),
                              *bytes);
  call.debug_session.invalidate_values(call.outbox);
  return {{"bytesWritten", bytes->size()}};
}

Address end_of(const Instruction& instruction) {
  return instruction.address + (instruction.bytes.size() + 1) / 3;
}

// Editors count on getting every instruction that they ask for, so bytes that are not code stand
// in for the missing ones, with no text.
std::vector<Instruction> instructions_around(const Call& call, Address address, int before,
                                             int after) {
  const ProcessId process = stopped_process(call);
  const auto fetch = [&](int offset, int count) -> std::vector<Instruction> {
    try {
      if (count > 0) return call.session().disassemble(process, address, offset, count);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::memory_fault) throw;
    }
    return {};
  };
  std::vector<Instruction> earlier = fetch(-before, before);
  std::erase_if(earlier, [&](const Instruction& item) { return item.address >= address; });
  const std::vector<Instruction> later = fetch(0, after);
  std::vector<Instruction> all;
  const Address first = earlier.empty() ? address : earlier.front().address;
  for (auto missing = static_cast<Address>(before) - earlier.size(); missing > 0; --missing) {
    all.push_back({first - missing});
  }
  all.insert(all.end(), earlier.begin(), earlier.end());
  all.insert(all.end(), later.begin(), later.end());
  Address next = later.empty() ? address : end_of(later.back());
  while (std::ssize(all) < before + after) all.push_back({next++});
  return all;
}

Json disassemble(const Call& call) {
  const int offset = call.arguments.integer("instructionOffset", 0);
  const int count = call.arguments.integer("instructionCount");
  if (count < 0 || count > most_instructions || std::abs(offset) > most_instructions) {
    throw Error(ErrorCode::usage,
                fmt::format("ask for 0 to {} instructions at a time", most_instructions));
  }
  const int before = std::max(-offset, 0);
  const std::vector<Instruction> all = instructions_around(
      call, call.arguments.address("memoryReference"), before, std::max(offset + count, 0));
  Sources& sources = call.sources();
  Json list = Json::array();
  const Instruction none;
  const Instruction* previous = &none;
  for (const Instruction& instruction : std::span(all).subspan(before + offset, count)) {
    Json& item = list.emplace_back(Json{{"address", fmt::format("{:#018x}", instruction.address)},
                                        {"instruction", instruction.text}});
    if (instruction.text.empty()) {
      item.update({{"instruction", "??"}, {"presentationHint", "invalid"}});
    } else {
      item["instructionBytes"] = instruction.bytes;
    }
    if (!instruction.function.empty() && instruction.function != previous->function) {
      item["symbol"] = instruction.function;
    }
    if (!instruction.file.empty() && instruction.line > 0) {
      if (instruction.file != previous->file || previous->line <= 0) {
        item["location"] = sources.describe(instruction.file);
      }
      item["line"] = sources.to_editor(instruction.line);
    }
    previous = &instruction;
  }
  return {{"instructions", std::move(list)}};
}

}  // namespace

Handlers memory_handlers() {
  return {
      {"readMemory", Needs::program, read_memory, {"supportsReadMemoryRequest"}},
      {"writeMemory", Needs::program, write_memory, {"supportsWriteMemoryRequest"}},
      {"disassemble", Needs::program, disassemble, {"supportsDisassembleRequest"}},
  };
}

}  // namespace sonde::dap
