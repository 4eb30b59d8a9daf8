// What an evaluator asks of its frame: gdb's answers, writes, functions and thread-local variables.
#include <map>

#include "base/files.h"
#include "base/text.h"
#include "expr/locations.h"
#include "inspect/in_frame.h"
#include "target/thread_locals.h"

namespace sonde {

expr::Host::Answer NativeValues::InFrame::ask(const std::string& expression, bool may_run_code) {
  if (const std::optional<Address> copy = coordinates_in_core(expression))
    return {"dim3", "", copy, expression};
  NativeValue value;
  with_view([&](NativeFrame& view) { value = view.evaluate(expression, may_run_code); });
  return {value.type, value.text, value.location,
          value.expression.empty() ? value.in_history : expression};
}

std::string NativeValues::InFrame::type_of(const std::string& expression, bool plain) {
  std::string text;
  with_view([&](NativeFrame& view) {
    text = plain ? view.plain_type({.expression = expression}) : view.type_of(expression);
  });
  return text;
}

void NativeValues::InFrame::write(Address address, std::string_view bytes) {
  owner_.inferior_.change_memory({address, address + bytes.size()}, [&] {
    with_view([&](NativeFrame& view) { view.write(address, bytes); });
  });
}

std::optional<Address> NativeValues::InFrame::function_named(const std::string& symbol) {
  const ElfFile* own = machine_.module->file();
  if (const auto address = own->any_symbol(symbol)) return machine_.module->loaded(*address);
  // A sanitizer's or an allocator's `operator delete` replaces the standard library's.
  std::optional<Address> standard;
  for (const ModulePtr& module : owner_.inferior_.modules().all()) {
    const std::optional<Address> address = module->exported(symbol);
    if (!address) continue;
    if (!starts_with_one_of(base_name(module->path()), {"libstdc++", "libc++"})) return address;
    standard = standard.value_or(*address);
  }
  return standard;
}

std::optional<Address> NativeValues::InFrame::locate_thread_local(Dwarf_Die variable) {
  Inferior& inferior = owner_.inferior_;
  if (inferior.backend->finds_thread_locals()) return std::nullopt;
  const ThreadRef thread = inferior.with_kernel(ref_.thread);
  const std::string symbol = expr::linker_name_of(variable);
  const std::optional<std::uint64_t> offset = expr::thread_local_offset(variable);
  if (const std::optional<Address> copy = coordinates_in_core(symbol)) return copy;
  const ThreadId host = is_in_kernel_ && thread.kernel ? inferior.locate(*thread.kernel).host
                                                       : inferior.launcher_of(thread);
  const std::optional<Address> address =
      thread_local_address(*machine_.module, machine_.module == inferior.modules().executable(),
                           inferior.registers(host).thread_pointer, symbol, offset);
  if (!address && offset && inferior.core)
    expr::fail("the core doesn't show where this thread keeps that variable");
  return address;
}

std::optional<Address> NativeValues::InFrame::coordinates_in_core(std::string_view name) {
  if (!owner_.inferior_.core || !is_in_kernel_) return std::nullopt;
  const KernelThread own = owner_.inferior_.with_kernel(ref_.thread).kernel.value();
  const std::map<std::string_view, Coordinates> all = {{"threadIdx", own.thread},
                                                       {"blockIdx", own.block},
                                                       {"blockDim", own.launch.block},
                                                       {"gridDim", own.launch.grid}};
  const auto found = all.find(name);
  if (found == all.end()) return std::nullopt;
  return owner_.temporaries_.add(
      {reinterpret_cast<const char*>(&found->second), sizeof(Coordinates)});
}

bool NativeValues::InFrame::can_gdb_reach() {
  if (!can_gdb_reach_ && owner_.inferior_.core)
    with_view([&](NativeFrame& view) { can_gdb_reach_ = view.is_reachable(); });
  return can_gdb_reach_.value_or(true);
}

void NativeValues::InFrame::with_view(const std::function<void(NativeFrame&)>& use) {
  const auto run = [&] { view_ != nullptr ? use(*view_) : owner_.inferior_.in_frame(ref_, use); };
  mode_ == expr::Mode::run&& owner_.runner_ != nullptr ? owner_.runner_->with_calls(run) : run();
}

}  // namespace sonde
