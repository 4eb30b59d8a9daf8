#include "control/stepping/return_value.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "inspect/native_values.h"
#include "target/arch/arch.h"
#include "values/catalog.h"
#include "values/formatter.h"
#include "values/type_names.h"

namespace sonde {

std::optional<Value> read_return_value(Inferior& inferior, ThreadId thread, Module& module,
                                       Address address) {
  using Where = ReturnConvention::Where;
  if (module.debug_info() == nullptr) return std::nullopt;
  const ReturnConvention result = module.debug_info()->return_convention(module.in_file(address));
  if (result.where == Where::nothing) return std::nullopt;
  const Value unknown{.text = "<can't be read>", .type = result.type};
  if (result.where == Where::unknown) return unknown;

  inferior.load_symbols(module, false);
  const Registers registers = inferior.registers(thread).general;
  const std::unique_ptr<NativeFrame> frame =
      inferior.backend->frame({.thread = thread, .frame = {registers}, .is_innermost = true},
                              inferior.memory, inferior.modules());
  try {
    Address place = registers.values[arch::result_register];
    if (result.where == Where::registers) {
      // gdb can give a type only to memory, so the registers are copied to the unused stack.
      place = inferior.spare_stack(thread) - 16;
      const auto* first = result.in_vector_register.begin();
      Address word = place;
      for (const std::string& name :
           arch::result_register_names(std::vector<bool>(first, first + (result.size + 7) / 8))) {
        const std::string text = frame->evaluate("(long)$" + name, false).text;
        inferior.memory.write(word, parse_integer(text).value_or(0));
        word += 8;
      }
    }
    const auto type = values::Catalog::of(module)->find(result.type, module.in_file(address));
    const NativeValues native(inferior);
    const std::string text =
        type && values::is_formatted(*type)
            ? values::text_of({&native.scene(), *type, place})
            : frame->evaluate(fmt::format("*({}*){:#x}", result.type, place), false).text;
    return Value{.text = text, .type = values::short_type_name(result.type)};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::evaluation) throw;
    return unknown;
  }
}

}  // namespace sonde
