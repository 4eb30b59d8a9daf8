#include "session/stepping/return_value.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "session/inspect/native_values.h"
#include "values/catalog.h"
#include "values/formatter.h"
#include "values/type_names.h"

namespace sonde {

std::optional<Value> read_return_value(Debuggee& debuggee, ThreadId thread, Module& module,
                                       Address address) {
  using Where = ReturnConvention::Where;
  if (module.debug_info() == nullptr) return std::nullopt;
  const ReturnConvention result = module.debug_info()->return_convention(module.in_file(address));
  if (result.where == Where::nothing) return std::nullopt;
  const Value unknown{.text = "<can't be read>", .type = result.type};
  if (result.where == Where::unknown) return unknown;

  gdb::Tracer& tracer = *debuggee.tracer;
  tracer.load_symbols(module, &module == debuggee.modules().executable().get());
  const Registers registers = tracer.registers(thread).general;
  gdb::FrameView frame(tracer, debuggee.memory,
                       {.thread = thread, .frame = {registers}, .is_innermost = true});
  gdb::Values values(tracer);
  try {
    Address place = registers.values[rax];
    if (result.where == Where::registers) {
      // gdb can give a type only to memory, so the registers are copied to the unused stack.
      place = debuggee.spare_stack(thread) - 16;
      std::size_t vectors = 0;
      for (std::size_t word = 0; word * 8 < result.size; ++word) {
        std::uint64_t bits = registers.values[word == vectors ? rax : rdx];
        if (result.in_vector_register.at(word)) {
          const std::string name = fmt::format("$xmm{}.v2_int64[0]", vectors++);
          bits = parse_integer(values.evaluate(frame, name, false).text).value_or(0);
        }
        debuggee.memory.write(place + word * 8, bits);
      }
    }
    const auto type = values::Catalog::of(module)->find(result.type, module.in_file(address));
    const NativeValues native(debuggee);
    const std::string text =
        type && values::is_formatted(*type)
            ? values::text_of({&native.scene(), *type, place})
            : values.evaluate(frame, fmt::format("*({}*){:#x}", result.type, place), false).text;
    values.release();
    return Value{.text = text, .type = values::short_type_name(result.type)};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::evaluation) throw;
    return unknown;
  }
}

}  // namespace sonde
