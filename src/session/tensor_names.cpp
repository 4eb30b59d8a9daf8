#include "session/tensor_names.h"

#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

// An accessor has the pointer as a member, so it shows in the text.
bool points_at(const Value& value, std::string_view address) {
  return value.address ? value.address == parse_hex(address) : contains(value.text, address);
}

// The kernel's own parameter says more than that of a function which it calls.
std::string variable_for(Session& session, const ThreadRef& thread, std::string_view address) {
  const std::vector<Frame> frames = session.stack(thread);
  for (std::size_t index = frames.size(); index-- > 0;) {
    if (frames[index].kind != FrameKind::device || frames[index].hidden()) continue;
    for (const Variable& variable : session.locals({thread, index})) {
      if (points_at(variable.value, address)) return variable.name;
    }
  }
  return {};
}

}  // namespace

void name_tensor(Session& session, Stop& stop) {
  constexpr std::string_view lead = "the tensor at ";
  const std::size_t start = stop.description.find(lead);
  if (stop.reason != StopReason::fault || start == std::string::npos) return;
  const std::size_t digits = start + lead.size();
  const std::size_t end = stop.description.find(' ', digits);
  try {
    const std::string name =
        variable_for(session, stop.frame.thread, stop.description.substr(digits, end - digits));
    if (!name.empty()) stop.description.replace(start, end - start, "`" + name + "`");
  } catch (const Error& error) {
    // The address will do.
    if (error.code() == ErrorCode::tracer_lost) throw;
  }
}

}  // namespace sonde
